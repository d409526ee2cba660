"""A stream gives the rows that its file gives."""

import io
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import sigdoa
from tests import signals

RADIO = {"format": "cf32_le", "interleaved": 4, "spacing": 0.5}
TALK = {"circle": 0.0463, "window": "0.5s"}


@pytest.fixture
def piped(cli, monkeypatch):
    def piped(data, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return sigdoa.locate("-", **options)

    return piped


@pytest.fixture
def both(piped):
    def both(name, data, **options):
        Path(name).write_bytes(data)
        stored, live = sigdoa.locate(name, **options), piped(data, **options)
        assert [row.as_json() for row in live.sources] == [
            pytest.approx(row.as_json(), abs=1e-4) for row in stored.sources
        ]
        assert {**vars(live), "sources": 0} == {**vars(stored), "sources": 0}
        return live

    return both


@pytest.fixture
def talk(cli):
    cli.text("simulate talk.wav --circle 0.0463 --sensors 6 --angle 40 --snr 20 --snapshots 24000")
    return soundfile.read("talk.wav")[0]


def raw(x):
    return x.T.astype("<c8").tobytes()


def angles(found, within=1.5):
    return pytest.approx([row.angle_deg for row in found.sources], abs=within)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 500},
        {"window": 60, "stop": 3000},
        {"window": 700, "start": 123, "stop": 4000, "method": "esprit", "sources": 1},
        {"window": 1000, "rate": 1e3, "band": (-200, 100)},
        {"window": 500, "channels": "4,3,2,1"},
    ],
)
def test_radio_with_faults_that_come_and_go(rng, both, options):
    x = signals.snapshots(rng, [20], 15, 4, 6000) + 3
    x += 0.03 * x.conj()
    x[:, :1000], x[2, 4000:], x[:, 2222] = 0, 0, 900
    found = both("x.bin", raw(x), **RADIO, **options)
    trusted = [abs(row.angle_deg) for row in found.sources if row.fits]
    assert len(trusted) > 2 and np.median(trusted) == pytest.approx(20, abs=0.5)


def test_a_channel_that_dies_is_named_where_it_does(rng, both):
    x = signals.snapshots(rng, [20], 15, 4, 3000)
    x[2, 1000:2000] = 0
    found = both("x.bin", raw(x), **RADIO, window=500)
    assert angles(found) == [20] * 6 and found.fits
    assert found.warnings == [
        "first at sample 1000: left out dead or NaN channel 3 (counting from 1)"
    ]


def test_a_burst_leaves_no_trace_in_the_short_windows_after_it(rng, both):
    x = signals.white(rng, 4, 2000) + 2
    x[:, 1000:1100] += 300 * signals.response([35], 4) * signals.white(rng, 100)
    found = both("x.bin", raw(x), **RADIO, window=100)
    assert [row.start_sample for row in found.sources] == [1000] and angles(found) == [35]


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        *(("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW")),
        *(("WAVEX", "PCM_32", "FILE"), ("RF64", "DOUBLE", "FILE"), ("W64", "PCM_24", "FILE")),
        ("WAV", "PCM_16", "BIG"),
    ],
)
def test_a_wav_header_is_believed(both, talk, container, subtype, endian):
    soundfile.write(data := io.BytesIO(), talk, 16_000, subtype, endian, container)
    found = both("x.wav", data.getvalue() + b"LIST" + bytes(200_000), **TALK)
    assert angles(found) == [40] * 3
    decoded = soundfile.read(io.BytesIO(data.getvalue()))[0]
    assert angles(sigdoa.locate(decoded, rate=16_000, **TALK), 1e-3) == [
        r.angle_deg for r in found.sources
    ]


def unfinished(sound, size=2**32 - 1, magic=b"RIFF", chunks=b""):
    """As a recorder writes it when it cannot go back."""
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 6, 16_000, 12 * 16_000, 12, 16)
    length, samples = struct.pack("<I", size), (32_000 * sound).astype("<i2").tobytes()
    return magic + length + b"WAVE" + chunks + layout + b"data" + length + samples


@pytest.mark.parametrize(
    "header",
    [
        *({"size": size} for size in (0, 2**31 - 4100, 2**31, 2**32 - 1)),
        {"magic": b"RF64", "chunks": struct.pack("<4sI28x", b"ds64", 28)},
        {"chunks": struct.pack("<4sI", b"LIST", 13) + b"INFOroom data\0"},
    ],
)
def test_a_wav_of_unknown_length_is_whole(both, talk, header):
    found = both("x.wav", unfinished(talk, **header), **TALK)
    assert angles(found) == [40] * 3 and not found.warnings


def test_options_may_repeat_a_header_but_not_contradict_it(piped, talk):
    found = piped(unfinished(talk), format="ri16_le", interleaved=6, rate=16_000, **TALK)
    assert angles(found) == [40] * 3
    for wrong in (
        {"format": "ri32_le"},
        {"interleaved": 4},
        {"format": "ci16_le", "interleaved": 6},
    ):
        with pytest.raises(sigdoa.InputError, match="6 channels of 16 bits"):
            piped(unfinished(talk), **wrong, **TALK)


def test_a_wav_of_i_and_q(rng, piped):
    data = unfinished(signals.snapshots(rng, [20], 15, 3).T.copy().view(float) / 50)
    for layout in ({"iq": True}, {"format": "ci16_le", "interleaved": 3}):
        assert angles(piped(data, spacing=0.5, window=500, **layout)) == [20, 20]


@pytest.mark.parametrize("window", [500, 50])
@pytest.mark.parametrize("idle", [0, 127, 128])
def test_a_receiver_that_starts_idle_is_waited_for(rng, both, window, idle):
    x = np.rint(5 * signals.snapshots(rng, [20], 15, 4, 2000).T.copy().view(float) + 127.5)
    x[:1000] = idle
    found = both("x.bin", x.astype("u1").tobytes(), **RADIO | {"format": "cu8"}, window=window)
    assert angles(found) == [20] * (1000 // window) and found.sources[0].start_sample == 1000
    assert found.fits


@pytest.mark.parametrize("idle", [0, 0.25])
def test_a_microphone_that_starts_idle_is_waited_for(both, talk, idle):
    talk[:8000] = idle
    assert angles(both("x.wav", unfinished(talk), **TALK)) == [40, 40]


def test_an_error_in_a_later_window_is_not_swallowed(rng, piped):
    x = np.c_[
        signals.snapshots(rng, [0], 15, 4, 500, 0.7), signals.snapshots(rng, [50], 15, 4, 500, 0.7)
    ]
    with pytest.raises(sigdoa.InputError, match="ambiguous"):
        piped(raw(x), **RADIO | {"spacing": 0.7}, window=500, csv="x.csv")
    assert len(Path("x.csv").read_text().splitlines()) == 2
    x[1:, 500:] = 0
    found = piped(raw(x), **RADIO, window=500)
    assert "dead channels (2, 3, 4" in found.warnings[0] and not found.fits


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (b"", RADIO, "is empty"),
        (bytes(100), RADIO, "ended before"),
        (bytes(64_000), RADIO, "constant"),
        (bytes(64_000), {"spacing": 0.5}, "needs --format"),
        (b"RIFF1234WAVEfmt ", {"spacing": 0.5}, "truncated"),
        (b"RIFF1234WAVEdata1234", {"spacing": 0.5}, "does not describe"),
    ],
    ids=range(6),
)
def test_what_cannot_be_used_is_named(piped, data, options, cause):
    Path("x.csv").write_text("old")
    with pytest.raises(sigdoa.InputError, match=cause):
        piped(data, **options, window=500, csv="x.csv")
    assert Path("x.csv").read_text() == "old"
