"""A suite's result as JUnit XML, which CI servers display."""

import re
from typing import TYPE_CHECKING
from xml.etree import ElementTree

if TYPE_CHECKING:
    from cvxsvm.testing.suite import SuiteResult

# What XML 1.0 cannot hold even as an entity. ElementTree would write it as it is.
_FORBIDDEN = re.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}

UNFINISHED = """\
<?xml version="1.0" encoding="utf-8"?>
<testsuites>
  <testsuite name="cvxsvm" tests="1" failures="0" errors="1" skipped="0">
    <testcase classname="cvxsvm" name="run">
      <error type="unfinished" message="The run did not finish. Its standard error says why." />
    </testcase>
  </testsuite>
</testsuites>
"""


def as_junit(result: SuiteResult) -> str:
    """As in pytest, an expected failure is skipped, and an unexpected pass is a failure."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="cvxsvm")
    for name, outcome in result.outcomes.items():
        about = {"classname": "cvxsvm", "name": name, "time": f"{outcome.seconds:.3f}"}
        case = ElementTree.SubElement(suite, "testcase", about)
        if name in result.unexpected_passes:
            tag, kind, message = "failure", "unexpected_pass", result.remark(name)
        elif name in result.expected_failures:
            tag, kind, message = "skipped", "expected_failure", result.remark(name)
        elif name in result.failures:
            tag = "error" if outcome.verdict == "error" else "failure"
            kind, message = outcome.cause or outcome.verdict, outcome.explanation
        else:
            continue
        element = ElementTree.SubElement(case, tag, type=kind, message=message.partition("\n")[0])
        element.text = outcome.details
    suite.set("tests", str(len(result.outcomes)))
    for count, tag in _COUNTS.items():
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    suite.set("time", f"{sum(outcome.seconds for outcome in result.outcomes.values()):.3f}")
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_FORBIDDEN.sub(_escape, text)}\n'


def _escape(character: re.Match[str]) -> str:
    return ascii(character[0])[1:-1]
