import hashlib
import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sigdoa
from tests import signals

LIGHT = 299_792_458.0
RING = np.pad(signals.circle(5, 0.4), [(0, 0), (0, 1)])
POINTS = [{"point": point} for point in RING.tolist()]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def heard(rng, azimuth, wavelength=1.0, count=600):
    wave = 10 * signals.steering(RING / wavelength, np.array([azimuth]), 30)
    return wave * signals.white(rng, count) + signals.white(rng, 5, count)


def write(name, parts, captures=({},), header=b"", **fields):
    """Each of `parts` [channels, n] is one capture."""
    data = b"".join(header + part.T.astype("<c8").tobytes() for part in parts)
    starts = np.cumsum([0] + [part.shape[1] for part in parts]).tolist()
    own = {"core:frequency": LIGHT, "core:header_bytes": len(header)}
    metadata = {
        "global": {
            "core:datatype": "cf32_le",
            "core:num_channels": len(parts[0]),
            "core:sample_rate": 1e6,
        }
        | {key.replace("__", ":"): value for key, value in fields.items()},
        "captures": [
            {"core:sample_start": n, **own, **c} for n, c in zip(starts, captures, strict=False)
        ],
    }
    Path(f"{name}.sigmf-data").write_bytes(data)
    Path(f"{name}.sigmf-meta").write_text(json.dumps(metadata))
    return f"{name}.sigmf-meta"


def azimuths(source, **options):
    found = sigdoa.locate(source, **options)
    assert found.fits
    return pytest.approx([source.angle_deg for source in found.sources], abs=0.5)


def collection(rng, tuples=False):
    x, order = heard(rng, 70), [3, 0, 4, 1, 2]
    for m in order:
        captures = [{"spatial:phase_offset": 40.0 * m}]
        write(
            f"s{m}",
            [x[m : m + 1] * np.exp(1j * np.radians(40 * m))],
            captures,
            spatial__channel_index=m,
        )
    streams = [[f"s{m}", "0"] if tuples else {"name": f"s{m}", "hash": "0"} for m in order]
    fields = {"core:streams": streams, "spatial:element_geometry": POINTS}
    Path("s.sigmf-collection").write_text(json.dumps({"collection": fields}))


def pack(name):
    files = list(Path().iterdir())
    if name.endswith("zip"):
        with zipfile.ZipFile(name, "w") as archive:
            for file in files:
                archive.write(file, f"folder/{file}")
        return name
    with tarfile.open(name, "w:" + name.partition(".sigmf")[2].lstrip(".")) as archive:
        for file in files:
            archive.add(file, f"folder/{file}")
    return name


@pytest.mark.parametrize("tuples", [False, True])
@pytest.mark.parametrize(
    "name", ["s.sigmf-collection", "s*", "a.sigmf", "a.sigmf.gz", "a.sigmf.xz", "a.sigmf.zip"]
)
def test_a_collection_gives_the_geometry_order_and_phases(rng, name, tuples):
    collection(rng, tuples)
    assert azimuths(pack(name) if name[0] == "a" else name) == [70]


def test_a_recording_gives_its_geometry_and_skips_headers_and_calibration(rng):
    parts = [heard(rng, -20), heard(rng, 70), heard(rng, 70)]
    captures = [
        {"spatial:calibration": {"caltype": "tone"}, "spatial:element_geometry": POINTS},
        {"spatial:element_geometry": POINTS},
        {"spatial:element_geometry": POINTS},
    ]
    name = write("x", parts, captures, b"\xff" * 13)
    assert azimuths(name) == [70] and azimuths(name, channels="5,1-3") == [70]
    assert "calibration" in sigdoa.locate(name).warnings[0]


def test_each_capture_has_its_own_wavelength(rng):
    parts = [heard(rng, 70), heard(rng, 70, 1.5), heard(rng, -100, 2)]
    name = write("x", parts, [{"core:frequency": LIGHT / wavelength} for wavelength in (1, 1.5, 2)])
    found = sigdoa.locate(name, circle=0.4)
    assert [(s.angle_deg, s.elevation_deg) for s in found.sources] == [
        pytest.approx((angle, 30), abs=1) for angle in (-100, 70)
    ]
    assert azimuths(name, circle=0.4, frequency=LIGHT / 2) == [-100]
    assert azimuths(name, circle=0.4, window=500) == [70, 70, -100]
    with pytest.raises(sigdoa.InputError, match="no capture is at"):
        sigdoa.locate(name, circle=0.4, frequency=1e6)


def test_several_recordings_in_an_archive_are_not_chosen_among(rng):
    write("first", [heard(rng, 10)])
    write("second", [heard(rng, 70)])
    with pytest.raises(sigdoa.InputError, match="--variable"):
        sigdoa.locate(pack("a.sigmf"), circle=0.4)
    assert azimuths("a.sigmf", circle=0.4, variable="second") == [70]


def test_only_a_required_extension_is_an_error(rng):
    def needing(optional):
        return write(
            "x",
            [heard(rng, 70)],
            core__extensions=[{"name": "odd", "version": "1", "optional": optional}],
        )

    assert azimuths(needing(True), circle=0.4) == [70]
    with pytest.raises(sigdoa.InputError, match="requires the extension 'odd'"):
        sigdoa.locate(needing(False), circle=0.4)


@pytest.mark.parametrize("witness", ["a partial sample", "a capture", "the checksum"])
def test_truncation_is_noticed(rng, witness):
    parts = [heard(rng, 70), heard(rng, 70)]
    digest = hashlib.sha512(np.hstack(parts).T.astype("<c8").tobytes()).hexdigest()
    name = write(
        "x", parts, [{}, {}], **({"core__sha512": digest} if witness == "the checksum" else {})
    )
    assert azimuths(name, circle=0.4) == [70]
    data = Path("x.sigmf-data")
    data.write_bytes(
        data.read_bytes()[: {"a partial sample": 40_003, "a capture": 4000}.get(witness, 40_000)]
    )
    with pytest.raises(sigdoa.InputError, match="truncated"):
        sigdoa.locate(name, circle=0.4)


@pytest.mark.parametrize("value", ["fast", -1, float("nan"), [1], True])
def test_a_rate_that_is_no_positive_number_is_named(rng, value):
    with pytest.raises(sigdoa.InputError, match="core:sample_rate"):
        sigdoa.locate(write("x", [heard(rng, 70)], core__sample_rate=value), circle=0.4)


@pytest.mark.parametrize(
    ("missing", "option"),
    [("spatial:element_geometry", "--array"), ("core:frequency", "--frequency")],
)
def test_a_capture_inherits_nothing(rng, missing, option):
    whole = {"spatial:element_geometry": POINTS}
    name = write("x", [heard(rng, 70), heard(rng, 70)], [whole, whole | {missing: None}])
    with pytest.raises(sigdoa.InputError, match=f"the capture at sample 600: .*{option}"):
        sigdoa.locate(name)
    assert azimuths(name, circle=0.4, frequency=LIGHT) == [70]


def test_a_capture_without_a_geometry_has_its_collections(rng):
    small = [{"point": point} for point in (RING * [-0.7, 0.7, 0]).tolist()]
    first = 10 * signals.steering(RING * [-0.7, 0.7, 0], np.array([70]), 30)
    parts = [first * signals.white(rng, 600) + signals.white(rng, 5, 600), heard(rng, 70)]
    write("x", parts, [{"spatial:element_geometry": small}, {}])
    fields = {"core:streams": [{"name": "x"}], "spatial:element_geometry": POINTS}
    Path("x.sigmf-collection").write_text(json.dumps({"collection": fields}))
    assert azimuths("x.sigmf-collection") == [70]


@pytest.mark.parametrize(
    "facing",
    [
        lambda a: {"spatial:aperture_azimuth": a},
        lambda a: {"spatial:aperture_bearing": {"azimuth": a}},
    ],
)
def test_an_array_that_turns_gives_one_source(rng, facing):
    """It turns clockwise by 40°, so the source moves anticlockwise in its own frame."""
    name = write("x", [heard(rng, 160), heard(rng, -160)], [facing(350), facing(30)])
    assert azimuths(name, circle=0.4) == [160]
    assert azimuths(name, circle=0.4, window=600, plot="x.png") == [160, 160]
    assert azimuths(name, circle=0.4, start=600) == [-160]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_line_turns_in_the_sense_of_its_order(rng, order, mirror):
    line = np.outer(order * np.arange(4), [0, -0.5, 0])
    parts = [
        10 * signals.steering(line, np.array([a])) * signals.white(rng, 600) for a in (-20, 10)
    ]
    points = {"spatial:element_geometry": [{"point": point} for point in line.tolist()]}
    captures = [points | {"spatial:aperture_azimuth": heading} for heading in (0, 30)]
    name = write("x", [part + signals.white(rng, 4, 600) for part in parts], captures)
    assert azimuths(name, mirror=mirror) == [-20 * order * (-1 if mirror else 1)]


def test_an_array_that_tilts_is_refused(rng):
    captures = [{"spatial:aperture_bearing": {"azimuth": 0, "elevation": up}} for up in (0, 20)]
    name = write("x", [heard(rng, 70), heard(rng, 70)], captures)
    with pytest.raises(sigdoa.InputError, match="tilted"):
        sigdoa.locate(name, circle=0.4)
    assert azimuths(name, circle=0.4, start=600) == [70]


@pytest.mark.parametrize("absolute", [False, True])
def test_offsets_line_the_channels_up(rng, absolute):
    x, offsets = heard(rng, 70, count=700), [1030, 1000, 1001, 1050, 1017]
    names = [
        write(
            f"s{m}",
            [x[m : m + 1, offset - 1000 :][:, :600]],
            [{"core:sample_start": offset * absolute}],
            core__offset=offset,
        )
        for m, offset in enumerate(offsets)
    ]
    assert azimuths(names, circle=0.4) == [70]
    assert sigdoa.locate(names, circle=0.4).snapshots == 550
    names[0] = write("s0", [x[:1]], core__offset=5000)
    with pytest.raises(sigdoa.InputError, match="share no samples"):
        sigdoa.locate(names, circle=0.4)
