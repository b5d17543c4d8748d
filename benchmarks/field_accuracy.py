"""Which labels are in each annotated field clip: `python -m benchmarks.field_accuracy FOLDER`.

Five folds by recording, with everything fitted inside the fold. A label's confidence in a clip is its highest
in any window of a scan. Every detection that the clip's table lacks is wrong, even over an unnamed call.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fieldsense
from benchmarks.scan_accuracy import trained
from fieldsense.datasets.annotations.files import find_annotated
from fieldsense.datasets.reading import read_datasets
from fieldsense.detection.text import detection_lines
from fieldsense.detection.training.metrics import detection_figures, precision_recall_curve
from fieldsense.training.plan import Plan, make_plan

_FOLDS = 5
_PRECISION = 0.85


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--features", default="patches")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--review", action="store_true", help="measure a round of review instead")
    arguments = parser.parse_args()
    if arguments.review:
        for seed in arguments.seeds:
            review(make_plan("birdsong", features=arguments.features, seed=seed), arguments.folder.resolve())
        return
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


def review(plan: Plan, folder: Path) -> None:
    """Train on a third of the clips, scan another third, answer yes or no to each row, and train again."""
    found = find_annotated(folder, None)
    assert found
    clips = [
        sorted(found.selections)[index]
        for index in np.random.default_rng(plan.seed).permutation(len(found.selections))
    ]
    windowing = plan.domain.features[plan.features].windowing
    with TemporaryDirectory() as temporary:
        taught, card, test = thirds = [Path(temporary, name) for name in ("taught", "card", "test")]
        for number, third in enumerate(thirds):
            third.mkdir()
            for clip in clips[number::3]:
                for path in [clip] if third == card else folder.glob(f"{clip.stem}.*"):
                    shutil.copy(path, third)
        first = trained(plan, read_datasets([taught], windowing=windowing).examples)
        rows = ["file,start,end,label,present"]
        for clip in clips[1::3]:
            truth = {each.label for each in found.selections[clip]}
            rows += [
                f"{clip.name},{each['start']},{each['end']},{each['label']},{each['label'] in truth}"
                for each in fieldsense.scan(first, clip, precision=0.5, jobs=1)["detections"]
            ]
        (card / "answers.csv").write_text("\n".join(rows), encoding="utf-8")
        second = trained(plan, read_datasets([taught, card / "answers.csv"], windowing=windowing).examples)
        for name, model in (("before", first), (f"after {len(rows) - 1} answers", second)):
            figures = fieldsense.evaluate(model, test)["detection"]
            print(f"seed {plan.seed}, {name}: {next(detection_lines(figures))}", flush=True)


if __name__ == "__main__":
    main()
