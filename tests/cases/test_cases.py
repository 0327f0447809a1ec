"""Small awkward files, each with its right result or the words that its error must hold."""

import json
import math
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(case, cli, monkeypatch):
    monkeypatch.chdir(FOLDER)
    outcome = cli(*case["argv"])
    if "error" in case:
        assert outcome.status == 2
        assert all(word in outcome.err.lower() for word in case["error"]), outcome.err
        assert "--debug" not in outcome.err
        return
    result = outcome.json
    if case["argv"][0] == "run":
        result = {name: measure["mean"] for name, measure in result["measures"].items()}
    for key, expected in case["expect"].items():
        if key == "finite":
            for name in ("accuracy", "hamming_loss", "exact_match", "f1_micro", "f1_macro", "log_loss"):
                assert math.isfinite(result[name]), name
        else:
            assert result[key] == (pytest.approx(expected) if isinstance(expected, float) else expected), key
