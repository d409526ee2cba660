"""However a run ends, its work is kept, and there is no traceback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sigdoa.cli.app import main
from sigdoa.plots import recordings
from tests import signals
from tests.manual import wait_until

COMMAND = str(Path(sys.executable).with_name("sigdoa"))
LIVE = "estimate - --format cf32_le --interleaved 4 --spacing 0.5 --window 500"


def lines(pattern):
    return sum(path.read_text().count("\n") for path in Path().glob(pattern))


def start(line, *before):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    return subprocess.Popen([*before, COMMAND, *line.split()], **pipes)


def feed(child, x):
    child.stdin.write(x.T.astype("<c8").tobytes())
    child.stdin.flush()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_stream_keeps_its_table_and_has_warned_already(cli, rng, stop):
    with start(f"{LIVE} --csv x.csv --plot x.png") as child:
        feed(child, signals.snapshots(rng, [20], 10, 4, 1500) + 5)
        assert b"DC offsets" in child.stderr.readline()
        wait_until(lambda: lines("x.csv") == 4)
        child.send_signal(stop)
        child.wait(60)
        assert b"DC offsets" not in child.stderr.read()
    assert lines("x.csv") == 4
    assert (child.returncode == 0) == Path("x.png").exists() == (stop != signal.SIGKILL)


def test_nohup_is_respected(cli, rng):
    with start(f"{LIVE} --csv x.csv", "nohup") as child:
        feed(child, x := signals.snapshots(rng, [20], 10, 4, 500))
        wait_until(lambda: lines("x.csv") == 2)
        child.send_signal(signal.SIGHUP)
        feed(child, x)
        child.communicate()
    assert lines("x.csv") == 3


@pytest.mark.parametrize("earlier", [False, True])
def test_a_stopped_file_keeps_its_rows_and_any_earlier_table(cli, earlier):
    cli.text("simulate x.npy --snapshots 200000 --phase-error 5")
    if earlier:
        Path("x.csv").write_text("old")
    with start("estimate x.npy --spacing 0.5 --window 40 --csv x.csv") as child:
        wait_until(lambda: lines(".x.*") > 2)
        child.send_signal(signal.SIGTERM)
        assert b"stopped early" in child.communicate()[1]
    assert child.returncode == 143 and not list(Path().glob(".x.*"))
    assert lines("x.partial.csv" if earlier else "x.csv") > 2
    assert (Path("x.csv").read_text() == "old") == earlier


@pytest.mark.parametrize("window", ["", "--window 500 --csv x.csv"])
def test_a_failing_picture_keeps_the_result(cli, monkeypatch, window):
    def fail(*_):
        raise OSError("No space left on device")

    cli.text("simulate x.npy")
    monkeypatch.setattr(recordings, "save", fail)
    assert main(f"estimate x.npy --spacing 0.5 --json --plot x.png {window}".split()) == 1
    printed = cli.capsys.readouterr()
    assert json.loads(printed.out)["sources"] and printed.err == "error: No space left on device\n"
    assert lines("x.csv") == (5 if window else 0)


def test_a_picture_that_cannot_be_written_is_refused_at_once(cli):
    cli.text("simulate x.npy")
    assert "--plot" in cli.error("estimate x.npy --spacing 0.5 --plot x.npy/folder/x.png")


def test_a_refusal_leaves_the_earlier_table(cli):
    cli.text("simulate x.npy --spacing 0.9 --angle 40")
    Path("x.csv").write_text("old")
    assert "ambiguous" in cli.error("estimate x.npy --spacing 0.9 --window 500 --csv x.csv")
    assert Path("x.csv").read_text() == "old" and not list(Path().glob(".x.*"))


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("estimate x.npy --spacing 0.5", 0),
        ("calibrate x.npy --spacing 0.5 --angle 10", 0),
        ("estimate --help", 0),
        ("estimate é.npy --spacing 0.5", 1),
        ("estimate x.npy --spacing 0.5 <&-", 0),
        (f"{LIVE} <&-", 1),
    ],
)
def test_an_ascii_locale_and_a_closed_input(cli, line, status):
    cli.text("simulate x.npy --angle 10")
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(f"{COMMAND} {line}", shell=True, env=plain, capture_output=True)
    assert done.returncode == status and done.stderr.count(b"\n") == status, done.stderr
