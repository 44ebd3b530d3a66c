"""Plant the faults of mutants.txt one at a time, in a copy, and see whether a test notices.

    python benchmarks/mutants.py [WORD ...]

With words, only the faults whose file or text holds one of them are planted.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
TESTS = (
    "trusted_base",
    "uniqueness",
    "certificate",
    "rounding",
    "proved_model",
    "general_qp",
    "modified",
)
SECONDS = 300  # These tests take under a minute, so a fault that needs more has been noticed.


def mutants() -> Iterator[tuple[str, str, str]]:
    """The file, the text to replace, and what replaces it."""
    name = ""
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.endswith(".py"):
            name = line
        elif line.startswith("  "):
            old, new = line.strip().split(" ⟹")
            yield name, old, new.strip()


def passes_the_tests(copy: Path, name: str = "") -> bool:
    likeliest_first = sorted(TESTS, key=lambda test: not name.startswith(test))
    files = [f"tests/test_{test}.py" for test in likeliest_first]
    try:
        return not subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-x", "-p", "no:cacheprovider", *files],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": str(copy)},
            capture_output=True,
            timeout=SECONDS,
            check=False,
        ).returncode
    except subprocess.TimeoutExpired:
        return False


def main(words: list[str]) -> int:
    chosen = [it for it in mutants() if any(word in " ".join(it) for word in words or [""])]
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for part in ("cvxsvm", "tests"):
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        if not passes_the_tests(copy):
            sys.exit("The tests fail without any planted fault.")
        for name, old, new in chosen:
            source = (path := copy / "cvxsvm" / name).read_text("utf-8")
            if source.count(old) != 1:
                sys.exit(f"{name} holds {old!r} {source.count(old)} times, not once.")
            compile(mutated := source.replace(old, new), name, "exec")
            path.write_text(mutated, "utf-8")
            survivors += (survived := passes_the_tests(copy, name))
            path.write_text(source, "utf-8")
            print("SURVIVED" if survived else "killed  ", name, old, "⟹", new, flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} killed")
    return survivors > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
