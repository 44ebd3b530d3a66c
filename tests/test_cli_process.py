"""What only a process of its own can show: imports, signals, pipes and limits."""

import bz2
import gzip
import os
import signal
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource")

COMMAND = [sys.executable, "-m", "cvxsvm"]
PAIR = "-1 1:-1\n+1 1:1\n"
MEMORY_CAP, CPU_SECONDS_CAP = 2**30, 10


def capped(arguments, cwd):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    # Each BLAS thread reserves address space.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        arguments, cwd=cwd, env=environment, preexec_fn=cap, capture_output=True, text=True
    )


@pytest.mark.parametrize("arguments", ["--help", "check --help", "--version", "solve --oops"])
def test_help_and_usage_errors_load_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cvxsvm", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == (2 if "oops" in arguments else 0)
    assert "cvxsvm.cli" in result.stderr
    assert "numpy" not in result.stderr


def test_a_passing_check_of_dense_rows_loads_no_heavy_library(tmp_path):
    (tmp_path / "data").write_text(PAIR)
    (tmp_path / "answer").write_text('{"alpha": [0.5, 0.5], "b": 0}')
    script = "import sys, cvxsvm.cli as c; assert c.main() == 0; print(*sys.modules)"
    command = [sys.executable, "-c", script, "check", "data", "answer"]
    loaded = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").split()
    assert "cvxsvm.checking" in loaded
    assert not {"cvxpy", "joblib", "scipy.sparse", "scipy.linalg", "scipy.optimize"} & {*loaded}


PAST_THE_LIMITS = {
    "index": (lambda: b"1 1:1\n-1 2000000000:1\n", "line 2: feature index"),
    # Streams may be joined, so that over 10 GiB take no time to pack.
    "bomb.gz": (lambda: gzip.compress(b"1 1:1\n" * 2**20) * 2**11, "expands more than"),
    "bomb.bz2": (lambda: bz2.compress(b"\n" * 2**22) * 2**12, "expands more than"),
}


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_a_file_past_the_limits_is_refused_under_a_cap(tmp_path, name):
    content, cause = PAST_THE_LIMITS[name]
    (tmp_path / name).write_bytes(content())
    result = capped([*COMMAND, "solve", name], tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr


def test_a_polynomial_map_of_a_trillion_features_is_never_built(tmp_path):
    # C(54, 14) monomials: the map is refused, and the kernel needs none.
    code = "from cvxsvm.kernels import Polynomial; Polynomial(14, 1, 1).features([[0.1] * 40])"
    error = capped([sys.executable, "-c", code], tmp_path).stderr.splitlines()[-1]
    assert "TooLargeError" in error
    assert "3,245,372,870,670 features" in error
    (tmp_path / "data").write_text("-1 1:-0.5\n+1 40:0.5\n")
    options = ["--kernel", "poly(14, 1, 1)"]
    assert capped([*COMMAND, "solve", "data", *options], tmp_path).returncode == 0


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    (tmp_path / "data").write_text(PAIR)
    for arguments in (["solve", "data"], ["--help"]):
        reading, writing = os.pipe()
        os.close(reading)
        result = subprocess.run(
            [*COMMAND, *arguments], cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE
        )
        os.close(writing)
        assert result.stderr == b""
        assert result.returncode == 141 or arguments == ["--help"]


def test_ctrl_c_ends_the_command_quietly(tmp_path):
    os.mkfifo(tmp_path / "data")
    process = subprocess.Popen(
        [*COMMAND, "solve", "data"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(tmp_path / "data", "w"):  # Returns once the command has opened it too.
        process.send_signal(signal.SIGINT)
    assert process.communicate()[1] == b""
    assert process.returncode == 130


def test_a_report_survives_an_ascii_terminal_and_data_may_be_piped():
    result = subprocess.run(
        [*COMMAND, "solve", "/dev/stdin"],
        input="1,né\n-1,où\n".encode(),
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"Certified" in result.stdout


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"])
def test_the_status_survives_an_unwritable_stderr(tmp_path, redirection):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "solve", "absent"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout) == (2, b"")
