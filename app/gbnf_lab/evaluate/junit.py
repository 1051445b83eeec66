"""JUnit XML, the form in which CI systems read test results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from gbnf_lab.files import write_text
from gbnf_lab.text import inert


@dataclass(frozen=True)
class JunitTest:
    """One test and its outcome."""

    name: str
    failure: str = ""  # Why it failed, or "" if it passed.


@dataclass(frozen=True)
class JunitSuite:
    """The tests of one preset, with what was printed of them."""

    name: str
    tests: Sequence[JunitTest]
    output: str = ""


def write_junit(path: Path, suites: Iterable[JunitSuite]) -> None:
    root = ElementTree.Element("testsuites")
    for suite in suites:
        failures = sum(bool(test.failure) for test in suite.tests)
        counts = {"tests": str(len(suite.tests)), "failures": str(failures)}
        element = ElementTree.SubElement(root, "testsuite", counts, name=inert(suite.name))
        for test in suite.tests:
            names = {"classname": inert(suite.name), "name": inert(test.name)}
            child = ElementTree.SubElement(element, "testcase", names)
            if test.failure:
                ElementTree.SubElement(child, "failure", message=inert(test.failure))
        if suite.output:
            ElementTree.SubElement(element, "system-out").text = inert(suite.output)
    ElementTree.indent(root)
    write_text(path, ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n")
