"""The sentence that follows a check's title."""

from dataclasses import replace

import pytest
from conftest import AGREE

import fwguide
from fwguide.report import text
from fwguide.running.results import Verdict

PASSED = Verdict("agree", "Losses", "", "passed", ["pytorch", "flax"], [], 1e-6, False, 2e-7)
WITHIN = "The largest difference is 2e-7, within the tolerance of 1e-6"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, f"PyTorch and Flax agree. {WITHIN}"),
        ({"tolerance": 0, "difference": 0}, "PyTorch and Flax agree exactly"),
        (
            {"against": "none"},
            f"PyTorch and Flax each match the reference value (the variable `none`). {WITHIN}",
        ),
        (
            {"kind": "differ", "difference": 0.5},
            "as expected, PyTorch gives a different result from Flax. The difference is about 0.5",
        ),
        (
            {"kind": "differ", "runs": ["jax:a", "jax:b"], "difference": None},
            "as expected, JAX (a) gives a different result from JAX (b)",
        ),
        (
            {
                "kind": "differ",
                "runs": ["pytorch", "keras", "jax", "flax"],
                "sides": [["pytorch"], ["keras"], ["jax", "flax"]],
            },
            "as expected, there are 3 different results, one from PyTorch, one from Keras, "
            "and one from JAX and Flax. The smallest difference is about 2e-7",
        ),
        (
            {"kind": "expect", "recorded": ["flax"], "absent": ["keras"]},
            "confirmed in PyTorch and Flax. This check uses saved results for Flax. "
            "The check does not include Keras, which did not run",
        ),
        (
            {"status": "not run", "runs": ["pytorch"], "absent": ["flax"]},
            "not checked, because Flax did not run",
        ),
    ],
)
def test_a_finding_is_a_plain_sentence(changes, expected):
    assert text.finding(replace(PASSED, **changes)) == expected


def test_a_check_without_a_title_shows_its_variables_as_code():
    assert text.check_title(PASSED) == "Losses"
    untitled = replace(PASSED, title="logits, expected")
    assert text.check_title(untitled) == "Check of `logits` and `expected`"


def test_a_topic_can_label_the_value_that_a_check_compares_against(project):
    manifest = f"{AGREE}against = 'none'\n[names]\nnone = 'the plain gradients'"
    project.topic("t", manifest, jax="x = none = 1")
    lines = text.topic_lines(fwguide.load("t"))
    assert lines[-1].startswith("  Check of `x` and `none`: JAX matches the plain gradients.")


def test_the_date_of_a_saved_result_is_written_out():
    assert text.saved_when("2026-12-07 on P") == "7 December 2026 (run on P)"
