"""Running a page of the manual as its reader would."""

import re
import subprocess
import sys
import time

import pytest

_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def blocks(page):
    """Each block of shell or Python, and what the page says that it prints, if anything."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    for (language, text), (following, shown) in zip(found, [*found[1:], ("end", "")], strict=True):
        if language in ("sh", "python"):
            yield language, text, None if following else shown


def run(language, text, folder, environment):
    command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
    done = subprocess.run(
        [*command, text], cwd=folder, env=environment, encoding="utf-8", timeout=600,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert not done.returncode, done.stdout
    return done.stdout


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def assert_shown(printed, shown):
    """The output's last lines, to within rounding."""
    printed = "".join(printed.splitlines(keepends=True)[-shown.count("\n") :])
    assert re.sub(_NUMBER, "#", printed) == re.sub(_NUMBER, "#", shown)
    found, expected = (list(map(float, re.findall(_NUMBER, text))) for text in (printed, shown))
    assert found == pytest.approx(expected, abs=0.11)
