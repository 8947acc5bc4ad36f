"""Run `record_cases/verdict_cases.py`, which imports frameworks, in a process of its own."""

from test_record import run_cases


def test_verdicts_on_real_models(tmp_path):
    run_cases("verdict", tmp_path, "torch")
