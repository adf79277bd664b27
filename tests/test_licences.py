"""All that the wheel bundles has a notice in cmake/notices/NOTICE.in."""

import ast
import email
import fnmatch
import re
import tomllib

import pytest

from livecxx.kernel import bundle
from support import ROOT

LICENCES = bundle.ROOT / "licenses"
_, *STANZAS = (LICENCES / "NOTICE").read_text().split("\n\n")
COMPONENTS = [email.message_from_string(stanza) for stanza in STANZAS]
ONLY_FOR_THE_BUILD = {"lld"}


def words(field):
    return {word for component in COMPONENTS for word in component.get(field, "").split()}


def terms(expression):
    return set(" ".join(expression.split()).split(" AND "))


def test_every_file_of_the_bundle_has_a_notice():
    paths = (path for path in bundle.ROOT.rglob("*") if path.is_file())
    files = {str(path.relative_to(bundle.ROOT)) for path in paths if LICENCES not in path.parents}
    covered = {pattern: fnmatch.filter(files, pattern) for pattern in words("Files")}
    assert not files.difference(*covered.values())
    assert not [pattern for pattern in covered if not covered[pattern]]


def test_every_package_that_may_be_linked_in_has_a_notice():
    listing = re.search(
        r"^PACKAGES = (\(.*?^\))", (ROOT / "cmake/toolchain.py").read_text(), re.M | re.S
    )
    packages = {spec.split()[0] for spec in ast.literal_eval(listing[1])}
    assert packages - words("Packages") == ONLY_FOR_THE_BUILD


@pytest.mark.parametrize("component", COMPONENTS, ids=lambda each: each["Texts"].split("/")[0])
def test_a_notice_has_its_texts_and_any_source_that_it_owes(component):
    for text in component["Texts"].split():
        assert len((LICENCES / text).read_text()) > 500
    if "GPL" in component["Licence"]:
        assert re.search(r"\d+\.\d+", component["Component"])
        assert "https://" in component["Source"]


def test_the_licence_expression_is_that_of_all_the_components():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert terms(project["license"]) == set().union(
        *(terms(each["Licence"]) for each in COMPONENTS)
    )
