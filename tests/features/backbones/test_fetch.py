import pytest

from fieldsense.cli.main import main
from fieldsense.features.backbones.encoder import Encoder


@pytest.fixture
def opened(monkeypatch):
    """The names of the encoders that were opened. Their download and conversion have their own tests."""
    names = set()
    monkeypatch.setattr(Encoder, "session", lambda encoder: names.add(encoder.checkpoint.name))
    return names


@pytest.mark.parametrize(
    ("names", "encoders"),
    [
        ([], {"whisper", "dinov2"}),
        (["whisper"], {"whisper"}),
        (["facebook/dinov2-small"], {"dinov2"}),
        (["targets"], {"whisper", "dinov2"}),
        (["sediment"], set()),
    ],
)
def test_fetch_prepares_what_its_names_need(opened, capsys, names, encoders):
    assert main(["fetch", *names]) == 0
    assert opened == encoders
    assert capsys.readouterr().out.count("is ready") == (len(names) or 3)


def test_fetch_refuses_an_unknown_name(opened, capsys):
    assert main(["fetch", "wisper"]) == 2
    assert "'wisper' is not whisper, dinov2, birdnet or a model" in capsys.readouterr().err
