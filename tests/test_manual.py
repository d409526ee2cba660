"""The guides run as they stand, and the manual's links lead somewhere.

tests/test_install.py runs the README, and tests/stages/ the guide to the paper.
"""

import os
import re
import sys
import tomllib
from pathlib import Path

import pytest

from tests import manual

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["radio", "microphones"])
def test_a_guide_prints_and_draws_what_it_shows(name, tmp_path):
    page, path = ROOT / f"docs/guide-{name}.md", [str(Path(sys.executable).parent), os.defpath]
    environment = {**os.environ, "PATH": os.pathsep.join(path), "PYTHONUNBUFFERED": "1"}
    for language, text, shown in manual.blocks(page):
        printed = manual.run(language, text, tmp_path, environment)
        if shown:
            manual.assert_shown(printed, shown)
    pictures = re.findall(r"\(pictures/(.+?)\)", page.read_text("utf-8"))
    assert sorted(pictures) == sorted(path.name for path in tmp_path.glob("*.png")) != []


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
