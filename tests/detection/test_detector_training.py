import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from fieldsense.detection.training import fitting
from fieldsense.detection.training.fitting import Window, fit_detector
from fieldsense.detection.training.metrics import detection_figures
from fieldsense.detection.training.thresholds import PRECISIONS, fit_thresholds
from fieldsense.scorers import LinearScorer

LABELS = ("a", "b", "c", "d")
PATTERNS = np.random.default_rng(0).standard_normal((len(LABELS), 600))


def windows(groups, seed, each=4):
    """Faint patterns, several to a window, in noise that the windows of one group share."""
    rng = np.random.default_rng(seed)
    made = []
    for group in range(groups):
        heard = (rng.random((1, len(LABELS))) < 0.25).astype(np.float32)
        site = rng.standard_normal(600)
        for _ in range(each):
            rows = 0.22 * heard @ PATTERNS + site + 0.5 * rng.standard_normal(600)
            made.append(Window(rows.astype(np.float32), heard, group % 10))
    return made


def figures_on_new_groups(detector, precision=None):
    new = windows(600, seed=9, each=1)
    confidences = np.array([detector.confidences(each.rows) for each in new])
    truth = np.concatenate([each.targets for each in new])
    return detection_figures(LABELS, confidences, truth, detector.thresholds_at(precision))


@pytest.mark.parametrize("precision", [0.85, 0.95])
def test_thresholds_reach_their_precision_on_new_groups(precision):
    detector, _ = fit_detector(windows(120, seed=1), LABELS)
    figures = figures_on_new_groups(detector, precision)
    assert precision - 0.05 < figures["precision"] < precision + 0.06
    assert figures["recall"] > 0.5


def test_more_data_gives_more_right_detections_even_past_the_exact_solvers_size(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_ROWS", 400)
    recalls = [
        figures_on_new_groups(fit_detector(windows(groups, seed=2), LABELS)[0])["recall"]
        for groups in (30, 100, 300)
    ]
    assert recalls[0] < recalls[1] < recalls[2]


def test_what_the_network_already_knows_helps_where_examples_are_few():
    few, prior = windows(20, seed=6), LinearScorer(weights=PATTERNS.T / 15, bias=np.full(4, -6.0))
    alone, helped = (
        figures_on_new_groups(fit_detector(few, LABELS, prior=each)[0]) for each in (None, prior)
    )
    assert helped["average_precision"] > alone["average_precision"] + 0.1


def test_what_nobody_judged_is_not_learnt_as_absent():
    taught = windows(120, seed=3)
    hidden = [each.targets * (np.nan if each.fold < 6 else 1) for each in taught]
    recalls = []
    for fill in (np.nan, 0):
        # Only the first label goes unjudged.
        partly = [
            each._replace(targets=np.hstack([np.nan_to_num(own[:, :1], nan=fill), each.targets[:, 1:]]))
            for each, own in zip(taught, hidden, strict=True)
        ]
        recalls.append(figures_on_new_groups(fit_detector(partly, LABELS)[0])["labels"]["a"]["recall"])
    assert recalls[0] > recalls[1] + 0.2


def test_a_label_with_few_windows_takes_the_common_threshold_and_one_with_many_its_own():
    rng = np.random.default_rng(4)
    confidences = rng.random((4000, 3))
    truth = (rng.random((4000, 3)) < confidences ** [0.4, 0.8, 0.8]).astype(float)
    truth[3:, 2] = np.nan
    ones = np.ones(4000)
    easy, hard, few = fit_thresholds(confidences, truth, ones, ones)[PRECISIONS == 0.9][0]
    assert easy < few < hard
    # The mean of c ** 0.8 from 0.75 up is 0.9.
    assert hard == pytest.approx(0.75, abs=0.08)


def test_average_precision_equals_scikit_learns_on_the_judged_pairs():
    rng = np.random.default_rng(5)
    confidences = rng.random((200, 2)).round(1)
    truth = (rng.random((200, 2)) < confidences).astype(float)
    truth[:20] = np.nan
    figures = detection_figures(["a", "b"], confidences, truth, np.array([0.5, 2]))
    for name, average in (("average_precision", "micro"), ("mean_average_precision", "macro")):
        expected = average_precision_score(truth[20:], confidences[20:], average=average)
        assert figures[name] == pytest.approx(expected, abs=1e-4)
    assert figures["precision"] == pytest.approx(truth[20:, 0][confidences[20:, 0] >= 0.5].mean(), abs=1e-4)
    assert (figures["windows"], figures["labels"]["b"]["precision"]) == (180, None)
