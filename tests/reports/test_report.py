import json
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import fieldsense
from fieldsense.classification.training.findings import Findings, Sample
from fieldsense.classification.training.outcomes import Outcomes
from fieldsense.cli.main import main
from fieldsense.reports import pages
from fieldsense.reports.charts import Chart, Series, axis
from fieldsense.reports.classes import class_sections, confusions, per_class, reliability, worst_mistakes
from tests.forecasting.plants import plant_rows, saved
from tests.synthetic import image_bytes, leaf, write_set

SHAPES = {'<img src=x onerror="alert(1)">': "upright", "画眉 $x^2$ & {{ 7*7 }}": "lying"}
MISLABELLED = "<script>'.png"
CLASS_HEADINGS = {"Confusion matrix", "Per-class figures", "Worst mistakes", "Separability matrix"}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.add(data.strip())

    @property
    def is_inert(self):
        addresses = [value for name, value in self.attributes if name in ("src", "href")]
        return (
            "script" not in self.tags
            and all(address.startswith("data:") for address in addresses)
            and not any(name.startswith("on") for name, _ in self.attributes)
            and not any("url(" in text or "@import" in text for text in self.texts)
        )


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def leaves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaves")
    write_set(folder, SHAPES, lambda label, seed: image_bytes(leaf(SHAPES[label], seed)), "png", 4)
    (folder / next(iter(SHAPES)) / MISLABELLED).write_bytes(image_bytes(leaf("lying")))
    return folder


@pytest.fixture
def outcomes():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([0.5] * 3, 200)
    labels = np.array([rng.choice(3, p=row) for row in probabilities])
    names, each = [f"{number}.wav" for number in range(200)], np.arange(200)
    return Outcomes(("a", "b", "c"), names, labels, each, probabilities, probabilities > 0.1, each >= 0)


def test_every_page_stands_alone_and_keeps_labels_and_file_names_as_text(leaves, tmp_path):
    model, pages = tmp_path / "m.safetensors", [tmp_path / f"{number}.html" for number in range(3)]
    assert run("train", "mangrove", leaves, "--recipe=paper", "--out", model, "--report", pages[0]) == 0
    assert run("evaluate", model, leaves, "--report", pages[1]) == 0
    assert run("compare", "mangrove", leaves, "--row=paper", "--seeds=1", "--report", pages[2]) == 0
    trained, evaluated, compared = map(Page, pages)
    for page in (trained, evaluated, compared):
        assert page.is_inert
        assert page.texts >= {*SHAPES, *CLASS_HEADINGS, "Evolution curves and recalled pattern"}
        assert f"{next(iter(SHAPES))}/{MISLABELLED}" in page.texts
    assert "Reliability diagram" in trained.texts & evaluated.texts
    assert "Tuner convergence" in trained.texts & compared.texts


def test_forecast_pages_draw_forecast_against_measurement(capsys, tmp_path):
    table, model = saved(tmp_path / "<b>.csv", plant_rows()), tmp_path / "m.safetensors"
    pages = [tmp_path / f"{number}.html" for number in range(3)]
    run("train", "wastewater", table, "--recipe=paper", "--tuner=grid", "--out", model, "--report", pages[0])
    assert "curves" not in fieldsense.evaluate(model, table, report=pages[1])
    fieldsense.compare("wastewater", table, rows=["paper"], seeds=1, trials=4, report=pages[2])
    for page in map(Page, pages):
        assert page.is_inert
        assert page.texts >= {"Forecast against measurement", "measurement", "forecast", "persistence RMSE"}
    assert "<b>: effluent_tp" in Page(pages[2]).texts


def test_a_set_too_small_to_test_still_gets_a_page(tmp_path):
    data = write_set(tmp_path / "set", ("upright", "lying"), lambda *each: image_bytes(leaf(*each)), "png", 1)
    run("train", "mangrove", data, "--recipe=paper", "--out", tmp_path / "m", "--report", tmp_path / "r.html")
    assert any("no held-out figures" in text for text in Page(tmp_path / "r.html").texts)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("folder.html", "is a folder"),
        ("file/r.html", "cannot be written"),
        ("m.html", "also the data or the model"),
    ],
)
def test_a_bad_path_is_refused_before_any_file_is_read(capsys, tiles, tmp_path, name, cause):
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "file").touch()
    assert run("train", "sediment", tiles, "--out", tmp_path / "m.html", "--report", tmp_path / name) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_a_page_that_cannot_be_written_loses_neither_model_nor_figures(capsys, monkeypatch, leaves, tmp_path):
    def full_disk(path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pages, "replacing", full_disk)
    options = [
        "--recipe=paper",
        "--json",
        "--out",
        tmp_path / "m.safetensors",
        "--report",
        tmp_path / "r.html",
    ]
    assert run("train", "mangrove", leaves, *options) == 2
    out, err = capsys.readouterr()
    assert "r.html cannot be written: No space left" in err
    assert fieldsense.load(tmp_path / "m.safetensors").version == json.loads(out)["version"]


def test_the_tables_agree_with_scikit_learn(outcomes):
    counts = confusions(outcomes)
    assert (counts == confusion_matrix(outcomes.labels, outcomes.predicted)).all()
    ours = [
        [row[key] for row in per_class(outcomes.classes, counts)] for key in ("precision", "recall", "f1")
    ]
    assert np.allclose(ours, precision_recall_fscore_support(outcomes.labels, outcomes.predicted)[:3])


def test_the_reliability_diagram_agrees_with_scikit_learn(outcomes):
    right, stated = calibration_curve(outcomes.right, outcomes.probabilities.max(axis=1), n_bins=10)
    drawn = reliability(outcomes).series[-1]
    assert np.allclose([drawn.x, drawn.y], [stated, right])


def test_the_worst_mistakes_are_wrong_and_confident(outcomes):
    mistakes = worst_mistakes(outcomes)
    assert all(row["label"] != row["predicted"] for row in mistakes)
    assert mistakes[0]["confidence"] > np.quantile(outcomes.probabilities.max(axis=1)[~outcomes.right], 0.95)


def test_a_long_line_is_thinned_but_keeps_its_spike():
    x, y = np.arange(50_000), np.zeros(50_000)
    y[31_337] = 10
    chart = Chart("", axis("x", x), axis("y", y), [])
    points = chart.points(Series("", x, y, "ink"))
    assert len(points) <= 1200
    assert min(down for _, down in points) == chart.frame[1]


def test_a_report_of_many_labels_draws_the_closest_ones():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 100, (500, 8))
    centres[321] = centres[123]
    labels = np.repeat(np.arange(500), 4)
    classifier = SimpleNamespace(labels=[f"bird {code}" for code in range(500)], scorer=None)
    sample = Sample(classifier, centres[labels] + rng.normal(size=(2000, 8)), labels)
    sections = class_sections(Findings(outcomes=None, sample=sample))
    assert len(sections["separability"].labels) == 50
    assert sections["closest"][0][1:] == ("bird 123", "bird 321")
