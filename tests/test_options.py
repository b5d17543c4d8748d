from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pytest

import fieldsense
from fieldsense.cli.arguments import add_options, given_options
from fieldsense.errors import UsageError
from fieldsense.options import Options, declared, option, read_options


@dataclass(frozen=True, kw_only=True)
class Sample(Options):
    """Some options."""

    share: float = option(0.5, "from 0 to 100 %", low=0, high=1)
    channel: int | Literal["each"] | None = option(None, "a channel", low=1)
    names: Sequence[str] = option((), "a name", name="name")
    merge: bool = option(True, "join")


def test_flags_a_query_and_keywords_give_the_same_options():
    parser = ArgumentParser()
    add_options(parser, Sample)
    flags = parser.parse_args(
        ["--share", "1", "--channel", "Each", "--name", "a", "--name", "b", "--no-merge"]
    )
    query = {"share": ["0.2", "1"], "channel": ["each"], "name": ["a", "b"], "merge": ["False"]}
    expected = Sample(share=1, channel="each", names=["a", "b"], merge=False)
    assert Sample.of(given_options(flags), "it") == expected
    assert Sample.of(read_options(declared(Sample), query), "it") == expected
    assert "from 0 to 100 %" in parser.format_help()


def test_one_text_is_not_taken_for_its_letters():
    assert Sample(names="wren").names == ("wren",)


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("share", "nan", "a number from 0 to 1"),
        ("share", "2", "a number from 0 to 1"),
        ("channel", "0", "a whole number from 1 up or 'each'"),
        ("channel", "1.5", "a whole number from 1 up or 'each'"),
        ("merge", "perhaps", "true or false"),
    ],
)
def test_a_wrong_value_is_refused_with_what_would_do(name, text, wanted):
    with pytest.raises(UsageError, match=f"{name} is .*; it must be {wanted}$"):
        read_options(declared(Sample), {name: [text]})


def test_a_misspelt_option_is_answered_with_the_right_one():
    with pytest.raises(fieldsense.FieldsenseError, match=r"did you mean limit\?"):
        fieldsense.load("wastewater").predict({"ph": 7}, limits={"effluent_tp": 0.5})
