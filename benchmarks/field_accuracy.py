"""Which labels are in each annotated field clip: `python -m benchmarks.field_accuracy FOLDER`.

Five folds by recording, with everything fitted inside the fold. A label's confidence in a clip is its highest
in any window of a scan. Every detection that the clip's table lacks is wrong, even over an unnamed call.
"""

import argparse
from pathlib import Path

import numpy as np

import fieldsense
from benchmarks.scan_accuracy import trained
from fieldsense.datasets.annotations.files import find_annotated
from fieldsense.datasets.reading import read_datasets
from fieldsense.detection.training.metrics import detection_figures, precision_recall_curve
from fieldsense.training.plan import Plan, make_plan

_FOLDS = 5
_PRECISION = 0.85


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--features", default="patches")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    print(f"| seed | precision | recall | AP | mean AP of labels | recall at a precision of {_PRECISION} |")
    for seed in arguments.seeds:
        figures = measure(
            make_plan("birdsong", features=arguments.features, seed=seed), arguments.folder.resolve()
        )
        print(f"| {seed} | {' | '.join(f'{each:.3f}' for each in figures)} |", flush=True)


def measure(plan: Plan, folder: Path) -> list[float | None]:
    found = find_annotated(folder, None)
    assert found
    clips = sorted(found.selections)
    labels = sorted({each.label for own in found.selections.values() for each in own} - {""})
    truth = np.array(
        [np.isin(labels, [each.label for each in found.selections[clip]]) for clip in clips], float
    )
    confidences, passed = np.zeros(truth.shape), np.zeros(truth.shape)
    examples = read_datasets([folder], windowing=plan.domain.features[plan.features].windowing).examples
    for test in np.array_split(np.random.default_rng(plan.seed).permutation(len(clips)), _FOLDS):
        held_out = {clips[index] for index in test}
        model = trained(plan, [each for each in examples if each.path not in held_out])
        thresholds = model.card["detection"]["labels"]
        for index in test:
            for each in fieldsense.scan(model, clips[index], threshold=0.001, jobs=1)["detections"]:
                cell = index, labels.index(each["label"])
                confidences[cell] = max(confidences[cell], each["confidence"])
                passed[cell] = confidences[cell] >= thresholds[each["label"]]["threshold"]
    default, ranked = (
        detection_figures(labels, each, truth, np.ones(len(labels))) for each in (passed, confidences)
    )
    _, precisions, recalls = precision_recall_curve(confidences, truth)
    return [
        *(
            default["precision"],
            default["recall"],
            ranked["average_precision"],
            ranked["mean_average_precision"],
        ),
        recalls[precisions >= _PRECISION].max(initial=0),
    ]


if __name__ == "__main__":
    main()
