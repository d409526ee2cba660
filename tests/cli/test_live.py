"""Samples through a real pipe."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from matplotlib.image import imread

from tests import signals

RING = "--circle 0.0463"
LIVE = f"estimate - --format ri16_le --interleaved 6 --rate 16000 {RING} --window 0.5s"
WINDOW_BYTES = 8000 * 6 * 2


def start(line):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([Path(sys.executable).with_name("sigdoa"), *line.split()], **pipes)


@pytest.fixture
def data(cli):
    cli.text(f"simulate talk.wav {RING} --sensors 6 --angle 40 --snr 20")
    return soundfile.read("talk.wav", dtype="int16")[0].tobytes()


def angle(row):
    return pytest.approx(float(row.split(b",")[2]), abs=2)


@pytest.mark.parametrize("interrupt", [False, True])
def test_each_window_is_printed_as_it_ends(data, interrupt):
    with start(f"{LIVE} --plot live.png") as child:
        for number in range(3):
            child.stdin.write(data[number * WINDOW_BYTES :][:WINDOW_BYTES])
            child.stdin.flush()
            if not number:
                assert child.stdout.readline().endswith(b",track,range,range_std\n")
            assert angle(row := child.stdout.readline()) == 40
        assert row.endswith(b",1,,\n")
        if interrupt:
            child.send_signal(signal.SIGINT)
            child.wait(30)
        rest, errors = child.communicate(None if interrupt else b"half a window")
    assert (child.returncode, rest) == (0, b"") and b"Traceback" not in errors
    assert imread("live.png").std() > 0


def test_radio_samples_stream_too_and_outlast_silence(rng):
    x = signals.snapshots(rng, [20], 10, 4, 4000).T.astype("<c8")
    x[:1000] = x[2000:3000] = 0
    with start("estimate - --format cf32_le --interleaved 4 --spacing 0.5 --window 1000") as child:
        rows = child.communicate(x.tobytes())[0].splitlines()[1:]
    assert [row.split(b",")[0] for row in rows] == [b"0", b"1000", b"2000", b"3000"]
    assert angle(rows[1]) == 20 and angle(rows[3]) == 20 and not rows[0].split(b",")[2]


def test_a_simulated_sound_replaces_no_recording(cli, data):
    assert cli.estimate(f"talk.wav {RING}") == (pytest.approx([40], abs=1), "")
    cli.text(f"simulate talk.wav {RING} --sensors 6")
    soundfile.write("real.wav", *soundfile.read("talk.wav"))
    assert "not a simulation" in cli.error(f"simulate real.wav {RING}")
