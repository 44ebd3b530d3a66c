"""`cvxsvm test`, and the `Program` behind it. Shell scripts stand in for solvers."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from cli_support import run_among_files  # noqa: F401

import cvxsvm
from cvxsvm import InvalidProblemError, SVCProblem, testing
from cvxsvm.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins need sh")

# The optimum of "two-rows", which has −1 at 1 and +1 at 3: f(x) = x − 2.
RIGHT = """echo '{"alpha": [0.5, 0.5], "b": -2}'"""
TWO = "--only burges-crisp-interval two-rows"


def sh(script):
    """The folder is its $1."""
    return ["sh", "-c", script, "sh"]


def test_a_right_answer_passes_and_a_wrong_one_is_explained(run):
    assert "1 of 1 problems pass" in run("test --only two-rows --", *sh(f"echo log >&2; {RIGHT}"))
    printed = run("test --only two-rows --", *sh(RIGHT.replace("-2", "2")), status=1)
    assert "On two-rows, wrong_intercept" in printed


def test_the_marks_are_those_of_check(run):
    rough = sh(RIGHT.replace("-2", "-2.0001"))
    run("test --only two-rows --", *rough)
    run("test --only two-rows --strict --", *rough, status=1)


MISBEHAVIOURS = {
    "status": (f"{RIGHT}; echo 'it broke' >&2; exit 3", "crash", "status 3.\nit broke"),
    "signal": ("kill -KILL $$", "crash", "signal 9"),
    "endless": ("yes", "endless_output", "more than 64 MiB"),
    "endless log": ("yes >&2", "endless_output", "more than 64 MiB"),
    "silent": ("true", "bad_output", "printed nothing"),
    "waits for input": ("cat", "bad_output", "printed nothing"),
    "chatter": (f"echo iteration 1; {RIGHT}", "bad_output", "rest on standard error"),
    "binary": (r"printf '\377\000\033[2J'", "bad_output", "not valid JSON"),
    "no answer": ("""echo '{"accuracy": "high"}'""", "bad_output", "at least one of"),
    "NaN as null": (RIGHT.replace("-2", "null"), "bad_output", "null"),
    "deep": ("yes [ | head -n 1000000", "bad_output", "nested too deeply"),
    "removes its folder": ('rm -r "$(dirname "$1")"', "bad_output", "printed nothing"),
}


@pytest.mark.parametrize("name", MISBEHAVIOURS)
def test_a_misbehaviour_is_that_problems_error_and_the_run_goes_on(run, name):
    script, cause, words = MISBEHAVIOURS[name]
    program = sh(f'case "$1" in *two-rows) {script};; *) echo \'{{"w": [0.08], "b": 0}}\';; esac')
    first, second = run(f"test {TWO} --json --", *program, status=1)["outcomes"].values()
    assert (first["verdict"], first["cause"], second["verdict"]) == ("error", cause, "pass")
    assert words in first["error"]


def assert_ended(pids):
    """A signal takes a moment, and a process whose parent is gone may never be reaped."""

    def alive(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert pids
    deadline = time.monotonic() + 10
    while any(map(alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_hang_is_ended_with_its_children(run):
    script = "trap '' TERM; (sleep 99 & echo $! >> pids); sleep 99 & echo $! $$ >> pids; wait"
    found = run("test --only two-rows --timeout 0.5 --json --", *sh(script), status=1)
    assert found["causes"] == ["timeout"]
    assert_ended(Path("pids").read_text().split())


def test_a_child_that_keeps_the_output_open_is_not_waited_for(run):
    run("test --only two-rows --", *sh(f"sleep 99 & echo $! > pids; {RIGHT}"))
    assert_ended(Path("pids").read_text().split())


def test_the_program_ends_when_we_are_told_to_stop(tmp_path):
    subprocess.run(["mkfifo", tmp_path / "pids"], check=True)
    command = [sys.executable, "-m", "cvxsvm", "test", "--", *sh("echo $$ > pids; exec sleep 99")]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE)
    pids = (tmp_path / "pids").read_text().split()
    process.send_signal(signal.SIGTERM)
    assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert_ended(pids)


def test_ctrl_c_while_the_program_is_being_started_ends_it_too(monkeypatch):
    started, start = [], subprocess.Popen

    def interrupted(*args, **kwargs):
        started.append(start(*args, **kwargs))
        signal.raise_signal(signal.SIGINT)
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    with pytest.raises(KeyboardInterrupt):
        testing.Program(sh("exec sleep 99"))(SVCProblem([[0], [1]], [0, 1]))
    assert_ended([started[0].pid])


def test_the_command_is_run_as_given(run):
    words = ["@weights", "--", "--json", "a b", "$HOME", "*", "; touch x", ""]
    run("test --only two-rows --", *sh(rf'printf "%s\n" "$@" > seen; {RIGHT}'), *words)
    *seen, folder = Path("seen").read_text().splitlines()
    assert (seen, Path(folder).name, Path(folder).exists()) == (words, "two-rows", False)


def test_the_folder_is_the_exported_case_without_its_answer_or_optimum(run):
    run("test --only both-weights --", *sh('cp -r "$1/.." seen'), status=1)
    run("catalogue all --only both-weights")
    seen, exported = (
        {path.relative_to(root).as_posix(): path.read_text() for path in Path(root).rglob("*.*")}
        for root in ("seen", "all")
    )
    given, whole = (json.loads(it.pop("both-weights/problem.json")) for it in (seen, exported))
    assert given == {k: it for k, it in whole.items() if k not in ("objective", "lower", "upper")}
    assert {Path(name).name for name in seen} == {"data.svm", "options.txt", "weights.txt"}
    assert seen.items() <= exported.items()


@pytest.mark.parametrize(
    ("options", "filters"),
    [
        ("", {}),
        ("--models svr,nu-svr --kernels poly --kernels rbf", None),
        ("--no-sample-weight --no-class-weight", {"sample_weight": False, "class_weight": False}),
        ("--hard-margin --stress --sparse", {"hard_margin": True, "stress": True, "sparse": True}),
        ("--everything --no-stress", {"everything": True, "stress": False}),
        ("--multiclass --labels numbers", {"multiclass": "one-vs-one", "labels": "numbers"}),
        (
            "--multiclass one-vs-rest --exclude wide",
            {"multiclass": "one-vs-rest", "exclude": "wide"},
        ),
        (
            "--losses squared_hinge --intercepts none",
            {"losses": "squared_hinge", "intercepts": "none"},
        ),
    ],
)
def test_the_filters_are_those_of_the_python_suite(run, options, filters, monkeypatch):
    if filters is None:
        filters = {"models": ["svr", "nu-svr"], "kernels": ["poly", "rbf"]}
    monkeypatch.setattr(testing.Program, "__call__", lambda self, problem: None)
    found = run(f"test {options} --json -- true", status=1)
    assert list(found["outcomes"]) == list(testing.catalogue(**filters))


def test_several_classes_go_out_and_come_back(run):
    names = "--only four-classes-weighted three-classes-rest"
    run(f"catalogue all {names}")
    run(f"test {names} --", *sh('cat "all/$(basename "$1")/answer.json"'))
    for folder in Path("all").glob("*/"):
        run(f"check {folder}/data.svm {folder}/answer.json @{folder}/options.txt")
    assert "one answer for each" in run(f"test {names} --", *sh(RIGHT), status=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "./absent"], "Give its path"),
        (["--", "weights"], "name its interpreter"),
        (["--", "sh -c true"], "No shell"),
        (["--"], "COMMAND"),
        (["false", "-h", "0"], "put -- before"),
        (["--timeout", "0", "--", "true"], "timeout"),
        (["--only", "two-row", "--", "true"], "Is it 'two-rows'"),
        (["--labels", "text", "--", "true"], "only numbers"),
        (["--expected-failures", "absent", "--", "true"], "absent: No such file"),
    ],
)
def test_a_mistake_in_the_call_is_refused_before_any_run(run, arguments, words):
    assert words in run("test", *arguments, status=2)


def test_expected_failures_are_excused_and_an_unexpected_pass_is_not(run):
    Path("known").write_text("# Notes\nburges-crisp-interval  two rows only\nwide\n")
    printed = run(f"test {TWO} --expected-failures known --", *sh(RIGHT))
    assert "1 of 2 problems pass; 1 expected failure" in printed
    assert "(expected: two rows only)" in printed
    Path("known").write_text("burges-crisp-interval\ntwo-rows\n")
    found = run(f"test {TWO} --expected-failures known --json --", *sh(RIGHT), status=1)
    assert (found["failures"], found["unexpected_passes"]) == ([], ["two-rows"])
    assert "UNEXPECTED PASS" in run(
        f"test {TWO} --expected-failures known --", *sh(RIGHT), status=1
    )


def test_junit_holds_each_kind_of_outcome_and_keeps_text_as_text(run, capsys):
    Path("known").write_text('two-rows\nwide <b> & "]]>"\n')
    script = rf"""case "$1" in
        *interval) echo '{{"w": [0.08], "b": 0}}';;
        *separable) printf '</error>\033[2J\000' >&2; exit 1;;
        *) {RIGHT};; esac"""
    options = f"{TWO} wide separable offset --expected-failures known --junit new/out.xml --"
    assert main(["test", *options.split(), *sh(script)]) == 1
    assert "\x1b" not in capsys.readouterr().out
    (suite,) = ElementTree.parse("new/out.xml").getroot()
    assert [suite.get(it) for it in ("tests", "failures", "errors", "skipped")] == list("5211")
    inside = {case.get("name"): case.find("*") for case in suite}
    assert inside.pop("burges-crisp-interval") is None
    assert {name: (it.tag, it.get("type")) for name, it in inside.items()} == {
        "separable": ("error", "crash"),
        "wide": ("skipped", "expected_failure"),
        "two-rows": ("failure", "unexpected_pass"),
        "offset": ("failure", "infeasible"),
    }
    assert inside["wide"].get("message") == 'expected: <b> & "]]>"'
    assert inside["separable"].text.endswith(r"</error>\x1b[2J\x00")


def test_a_run_that_does_not_finish_leaves_no_earlier_success(run):
    run("test --only two-rows --junit out.xml --", *sh(RIGHT))
    run("test --only two-rows --junit out.xml -- ./absent", status=2)
    assert ElementTree.parse("out.xml").find(".//error").get("type") == "unfinished"


def test_a_crash_is_shrunk_to_a_folder_that_repeats_it(run):
    program = sh("""! grep -qE '^-?1$' "$1/data.svm" """)  # It exits with 1 on an empty row.
    for _ in range(2):  # A second run finds its folder there already.
        (small,) = run("test --only zero-row --shrink small --json --", *program, status=1)[
            "shrunk"
        ]
    assert (small["rows"], small["outcome"]["cause"]) == (2, "crash")
    folder = small["folder"]
    assert subprocess.run([*program, folder]).returncode == 1
    run(f"check {folder}/data.svm {folder}/answer.json @{folder}/options.txt")


def test_a_program_is_a_solver_in_python_too():
    program = testing.Program(sh(RIGHT))
    own = SVCProblem([[1], [3]], [0, 1])
    assert cvxsvm.check(own, program(own))
    with pytest.raises(InvalidProblemError, match="cannot state"):
        program(own.replace(kernel=cvxsvm.kernels.Laplacian(1.0)))
    with pytest.raises(InvalidProblemError, match="list of words"):
        testing.Program("sh -c true")
