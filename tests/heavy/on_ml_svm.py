"""The script that shows the fault in npm's ml-svm."""

import subprocess
from pathlib import Path


def test_a_multiplier_exceeds_C():
    script = Path(__file__).parents[2] / "examples/faults/ml_svm.cjs"
    done = subprocess.run(["node", script], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "above its bound 1" in done.stdout
