"""Arrays that are not points in free space: tables, rigid spheres and Ambisonics."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import special

import sigdoa
from benchmarks.responses import PATTERNS, stochastic_bound
from sigdoa.cli.app import main
from sigdoa.io.responses import read_response
from sigdoa.model import spheres
from sigdoa.model.near_field import near_field
from sigdoa.model.points import points_at
from sigdoa.model.sounds import syllables
from sigdoa.model.tables import at_frequency
from tests import signals

AROUND, RING = np.arange(-180.0, 180, 10), signals.ARRAYS["circle"]
CLOUD, patches = signals.ARRAYS["cloud"], PATTERNS["directional"]
BALL = CLOUD / np.linalg.norm(CLOUD, axis=-1, keepdims=True)
HERTZ = np.fft.rfftfreq(32_000, 1 / 16_000)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(waves, angles=AROUND, **others):
    """From [..., M, G], with any phase for each direction."""
    phases = np.sign(signals.white(np.random.default_rng(1), *waves.shape[:-2], len(angles), 1))
    return {"angle_deg": angles, "response": waves.mT * phases, **others}


def estimate(x, **options):
    return sigdoa.estimate(sigdoa.covariance(x), x.shape[-1], **options)


def sky(heights, around=range(-180, 180, 15)):
    return (values.ravel().astype(float) for values in np.meshgrid(around, heights))


@pytest.mark.parametrize("name", PATTERNS)
@pytest.mark.parametrize("method", ["auto", "ml", "music", "mvdr", "sbl", "spice"])
def test_every_search_takes_a_table(rng, name, method):
    truth, pattern = np.array([-93.0, 4.0]), PATTERNS[name]
    found = estimate(
        signals.received(rng, pattern(truth)), response=table(pattern(AROUND)), method=method
    )
    assert found.fits and found.angles == pytest.approx(truth, abs=0.3) and found.elevation is None


def test_a_table_reaches_the_bound_of_the_true_response(rng):
    truth, own = np.array([-93.0, 4.0]), table(patches(AROUND))
    waves = 10 * patches(truth)
    slopes = (10 * patches(truth + 1e-6) - waves) / 1e-6
    bound = stochastic_bound(waves[None], slopes[None, ..., None], 200)[0, :, 0]
    snr_db = 10 * np.log10(np.mean(np.abs(waves) ** 2, axis=0))
    assert sigdoa.crb(truth, snr_db, snapshots=200, response=own) == pytest.approx(bound, rel=1e-3)
    found = estimate(
        signals.received(rng, np.tile(waves, (200, 1, 1)), 0, 200), response=own, sources=2
    )
    assert np.sqrt(np.mean((found.angles - truth) ** 2, axis=0)) == pytest.approx(bound, rel=0.15)


@pytest.mark.parametrize("method", ["auto", "ml", "music", "bartlett"])
@pytest.mark.parametrize("shape", ["line", "ring", "hemisphere", "sphere", "sector"])
def test_a_table_of_plane_waves_gives_what_positions_give(rng, shape, method):
    positions, (angles, heights), options = {
        "line": (signals.ARRAYS["uniform"], (np.arange(-90.0, 91, 5), None), {}),
        "ring": (RING, (AROUND, None), {"elevation": 0}),
        "hemisphere": (RING, sky(range(0, 91, 10)), {}),
        "sphere": (CLOUD, sky(range(-85, 90, 10)), {}),
        "sector": (CLOUD, sky(range(0, 61, 10), range(-60, 61, 10)), {}),
    }[shape]
    own = table(
        signals.steering(positions, angles, 0 if heights is None else heights),
        angles,
        elevation_deg=heights,
    )
    x = signals.received(
        rng,
        signals.steering(
            positions, np.array([-33, 27]), 0 if heights is None else np.array([24, 41])
        ),
        10,
    )
    found, expected = (
        estimate(x, method=method, sources=2, **array)
        for array in ({"response": own}, {"positions": positions, **options})
    )
    assert found.angles == pytest.approx(expected.angles, abs=0.02)
    assert found.std == pytest.approx(expected.std, rel=0.05) and found.fits == expected.fits
    assert heights is None or found.elevation == pytest.approx(expected.elevation, abs=0.02)


def loops(angles):
    """Two loops and a whip, in one place."""
    turns = np.radians(angles)
    return np.array([np.cos(turns), 0.8j * np.sin(turns), 1 + 0 * turns])


@pytest.mark.parametrize("angle", [90.0, 123.0, 271.5])
def test_sensors_may_share_a_position_and_lie_in_a_null(rng, angle):
    own = table(loops(np.arange(0.0, 361, 10)), np.arange(0.0, 361, 10))
    found = sigdoa.locate(
        signals.received(rng, loops(np.array([angle]))), response=own, plot="x.png"
    )
    assert found.fits and found.sensors == 3 and not found.warnings
    assert [source.angle_deg for source in found.sources] == pytest.approx([angle], abs=0.5)


def test_a_phase_that_does_not_come_back_around_the_circle(rng):
    def modes(angles):
        return np.exp(1j * np.outer([0, 1, 2, 3], np.radians(angles)))

    x = signals.received(rng, modes(np.array([-4.0, 177.0])))
    found = estimate(x, response=table(modes(AROUND)))
    assert found.fits and found.angles == pytest.approx([-4, 177], abs=0.2)


def test_a_noisy_table_is_smoothed(rng):
    fine, truth = np.arange(-180.0, 180), rng.uniform(-179, 179, (60, 1))
    own = table(patches(fine) + 0.03 * signals.white(rng, 6, 360), fine)
    found = estimate(signals.received(rng, patches(truth)), response=own, sources=1)
    assert signals.rms(found.angles - truth) < 0.3  # one entry alone is 1° off
    assert np.mean(np.abs(found.angles - truth) < 3 * found.std) > 0.85


def test_a_sector_is_searched_only_there(rng):
    sector = np.arange(150.0, 251, 10)
    own = table(patches(sector), sector)
    inside = estimate(signals.received(rng, patches(np.array([153.0, 222.0]))), response=own)
    assert inside.fits and inside.angles == pytest.approx([153, 222], abs=0.2)
    outside = np.r_[-90:130:30][:, None].astype(float)
    for options in ({}, {"sources": 1}, {"sources": 1, "method": "music"}, {"fov": (-180, 180)}):
        found = estimate(signals.received(rng, patches(outside)), response=own, **options)
        assert not ((found.angles < 149.9) | (found.angles > 250.1)).any()
        assert not (found.fits & (found.count > 0)).any()
    with pytest.raises(sigdoa.InputError, match="covers none"):
        estimate(signals.white(rng, 6, 50), response=own, fov=(0, 20))


def test_a_dead_channel_leaves_the_others_of_a_table(rng):
    x = signals.received(rng, patches(np.array([40.0])))
    x[3] = 0
    found = sigdoa.locate(x, response=table(patches(AROUND)))
    assert (
        found.fits
        and found.sensors == 5
        and found.sources[0].angle_deg == pytest.approx(40, abs=0.2)
    )


def across(hertz, angles=AROUND):
    waves = np.array([signals.steering(RING * f / 1e9, angles) for f in hertz])
    return table(waves, angles, frequency_hz=hertz)


def test_a_table_is_interpolated_between_its_frequencies(rng):
    own = across(np.array([1.1e9, 0.8e9, 0.9e9, 1e9, 1.2e9]))
    x = signals.received(rng, signals.steering(0.94 * RING, np.array([33.0])))
    found = estimate(x, response=own, frequency=0.94e9)
    assert (
        found.fits
        and found.angles == pytest.approx([33], abs=4 * found.std[0])
        and found.std < 0.03
    )
    for options, cause in [({}, "frequency is needed"), ({"frequency": 2e9}, "covers 8e")]:
        with pytest.raises(sigdoa.InputError, match=cause):
            estimate(x, response=own, **options)


GOOD = table(patches(AROUND))


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        (table(patches(AROUND[::6]), AROUND[::6]), "too coarse"),
        (table(signals.steering(4 * RING[:6], AROUND[::2]), AROUND[::2]), "too coarse"),
        (table(patches(AROUND[:2]), AROUND[:2]), "too coarse"),
        (table(patches(two := np.r_[0:60:5, 180:240:5]), two), "gap of 125"),
        (table(np.ones((6, 36))), "too coarse"),
        (table(loops(AROUND)), "for 3 channels, but there are 6"),
        (GOOD | {"response": patches(AROUND)}, r"must be \[36, sensors\]"),
        (GOOD | {"response": GOOD["response"] * np.nan}, "finite"),
        (GOOD | {"response": GOOD["response"] * (AROUND != 20)[:, None]}, "zeros at 20"),
        (GOOD | {"elevation_deg": AROUND}, "-90 to 90"),
        (GOOD | {"format_version": 2}, "update sigdoa"),
        ({"response": GOOD["response"]}, "no angle_deg"),
        ("nowhere.npz", "does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_cannot_be_used_is_refused(own, cause):
    with pytest.raises(sigdoa.InputError, match=cause):
        sigdoa.estimate(np.eye(6), 100, response=own)


def test_frequencies_too_far_apart_are_refused():
    with pytest.raises(sigdoa.InputError, match="too coarse"):
        sigdoa.estimate(np.eye(7), 100, response=across(np.array([0.4e9, 1.4e9])), frequency=1e9)


def on_sphere(size, cosines):
    """The incident wave's series plus the scattered wave's, whose radial velocities cancel."""
    n = np.arange(45).reshape(-1, *[1] * np.ndim(size * cosines))
    j, slope = (special.spherical_jn(n, size, derivative) for derivative in (False, True))
    y, y_slope = (special.spherical_yn(n, size, derivative) for derivative in (False, True))
    modes = j - slope * (j - 1j * y) / (slope - 1j * y_slope)
    return ((2 * n + 1) * 1j**n * modes * special.eval_legendre(n, cosines)).sum(0)


@pytest.mark.parametrize("radius", [0.1, 0.6])
@pytest.mark.parametrize("shape", ["ball", "equator", "off centre"])
def test_a_rigid_sphere(rng, radius, shape):
    normals = np.pad(signals.circle(8, 1), [(0, 0), (0, 1)]) if shape == "equator" else BALL
    positions = radius * normals + (shape == "off centre") * np.array([3, 1, 2])
    waves = on_sphere(2 * np.pi * radius, normals @ signals.toward([-70, 100], [20, 45]).T)
    found = estimate(signals.received(rng, waves, 30), positions=positions, rigid=True)
    assert found.fits and found.count == 2 and (found.std < 0.3).all()
    assert (np.abs(found.angles - [-70, 100]) < 4 * found.std).all()
    assert (np.abs(found.elevation - [20, 45]) < 4 * found.elevation_std).all()


def test_positions_off_a_sphere_are_refused():
    with pytest.raises(sigdoa.InputError, match="do not lie on a sphere"):
        sigdoa.estimate(np.eye(9), 100, positions=CLOUD, rigid=True)


def ambix(order, azimuth, elevation):
    """From SciPy's complex harmonics."""
    rows = []
    for channel in range((order + 1) ** 2):
        n = int(channel**0.5)
        m = channel - n * n - n
        y = special.sph_harm_y(n, abs(m), np.radians(90 - np.array(elevation)), np.radians(azimuth))
        y = y * (-1) ** m * np.sqrt(4 * np.pi / (2 * n + 1) * (2 - (m == 0)))
        rows.append(y.imag if m < 0 else y.real)
    return np.array(rows)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_ambisonics_of_any_order(rng, order):
    x = signals.received(rng, ambix(order, [-140, 70], [-20, 10]), 30)
    found = estimate(x, ambisonics=True)
    assert found.fits and np.r_[found.angles, found.elevation] == pytest.approx(
        [-140, 70, -20, 10], abs=0.5
    )


def speech(rng, *responses, noise=0.03):
    """Talkers, each heard through a response [M, F] at `HERTZ`."""
    x = sum(np.fft.irfft(own * np.fft.rfft(syllables(32_000, 16_000, rng))) for own in responses)
    return x + noise * rng.normal(size=x.shape)


def heard(found):
    assert found.fits
    return pytest.approx([source.angle_deg for source in found.sources], abs=2)


@pytest.mark.parametrize(("order", "noise"), [(1, 0), (1, 0.03), (3, 0.03)])
def test_ambisonic_talkers_on_the_horizon_leave_some_channels_silent(rng, order, noise):
    x = speech(
        rng, ambix(order, [-140], [0]).round(12), ambix(order, [70], [0]).round(12), noise=noise
    )
    found = sigdoa.locate(x, ambisonics=True, rate=16_000, plot="x.png")
    assert heard(found) == [-140, 70] and not found.warnings
    assert [source.elevation_deg for source in found.sources] == pytest.approx([0, 0], abs=2)
    with pytest.raises(sigdoa.InputError, match="but not 3"):
        sigdoa.locate(x[:3], ambisonics=True, rate=16_000)


def head(azimuth, hertz=HERTZ, normals=None):
    """[M, F], of a rigid sphere of 9 cm with two ears."""
    normals = np.array([[0, 1, 0], [0, -1, 0]]) if normals is None else normals
    sizes = 2 * np.pi * 0.09 / 343 * np.linspace(10, 8000, 200)
    values = on_sphere(sizes, (normals @ signals.toward(azimuth, 0))[:, None])
    return np.array([np.interp(hertz, np.linspace(10, 8000, 200), row) for row in values])


@pytest.mark.parametrize("method", ["auto", "srp_phat", "music"])
def test_talkers_around_a_rigid_sphere(rng, method):
    x = speech(rng, head(-100, normals=BALL), head(35, normals=BALL))
    found = sigdoa.locate(x, array=0.09 * BALL, rigid=True, rate=16_000, speed=343, method=method)
    assert heard(found) == [-100, 35]


@pytest.mark.parametrize("kind", ["impulses", "delayed", "spectra", "cartesian"])
def test_two_ears_with_a_sofa_file(rng, kind):
    angles, hertz = np.arange(-90, 91, 5), np.fft.rfftfreq(128, 1 / 16_000)
    spectra = np.array([head(angle, hertz) for angle in angles])
    delays = np.array([[0, 3]]) * (kind == "delayed")
    with h5py.File("head.sofa", "w") as file:
        if kind == "spectra":
            file.update({"Data.Real": spectra.real, "Data.Imag": spectra.imag, "N": hertz})
        else:
            early = np.exp(-2j * np.pi * (30 - delays[..., None]) * hertz / 16_000)
            file.update({"Data.IR": np.fft.irfft(spectra * early), "Data.Delay": delays})
            file["Data.SamplingRate"] = [16_000]
        places = np.c_[angles, 0 * angles, 2 + 0 * angles]
        file["SourcePosition"] = 2 * signals.toward(angles, 0) if kind == "cartesian" else places
        file["SourcePosition"].attrs["Type"] = np.bytes_(
            "cartesian" if kind == "cartesian" else "spherical"
        )
    x = speech(rng, head(-32), head(47))
    assert heard(sigdoa.locate(x, response="head.sofa", rate=16_000, sources=2)) == [-32, 47]
    rows = sigdoa.locate(
        speech(rng, head(47)),
        response="head.sofa",
        rate=16_000,
        window="0.5s",
        sources=1,
        plot="x.png",
    ).sources
    assert [row.angle_deg for row in rows] == pytest.approx([47] * 4, abs=2) and rows[-1].track == 1


def survey(angles, record, header="file,angle_deg"):
    Path("turntable").mkdir()
    for number, angle in enumerate(angles):
        np.save(f"turntable/{number}.npy", record(angle))
    rows = (
        f"{number}.npy,{','.join(map(str, np.ravel(angle)))}\n"
        for number, angle in enumerate(angles)
    )
    Path("turntable/list.csv").write_text("".join([f"{header}\n", *rows]))
    return ["calibrate", "--survey", "turntable/list.csv", "--output", "table.npz"]


def test_a_survey_of_antennas(rng):
    gains, offsets = signals.sensor_errors(rng, (6, 1), 2, 180), 3 * signals.white(rng, 6, 1)

    def record(angle):
        return signals.received(rng, gains * patches(np.array([angle])), 30, 500) + offsets

    assert not main([*survey(AROUND, record), "--frequency", "868e6"])
    assert heard(sigdoa.locate(record(-97), response="table.npz")) == [-97]
    with pytest.raises(sigdoa.InputError, match=r"covers 8\.68e"):
        sigdoa.locate(record(-97), response="table.npz", frequency=433e6)


def test_a_survey_over_the_sky(rng):
    def record(place):
        return signals.received(
            rng, signals.steering(CLOUD / 2, np.array(place[:1]), place[1]), 30, 200
        )

    places = np.column_stack([*sky(range(0, 61, 20), range(-180, 180, 30))])
    assert not main(survey(places, record, "File,Angle_deg,Elevation_deg"))
    [source] = sigdoa.locate(record([50, 33]), response="table.npz").sources
    assert (source.angle_deg, source.elevation_deg) == pytest.approx((50, 33), abs=0.5)


def test_a_survey_of_microphones(rng):
    colours = np.exp(np.outer(signals.white(rng, 4), np.sqrt(HERTZ / 4000)))

    def record(angle):
        return speech(rng, colours * head(angle, normals=BALL[:4]))

    assert not main([*survey(np.arange(-180, 180, 15), record), "--rate", "16000"])
    assert heard(sigdoa.locate(record(52), response="table.npz", rate=16_000)) == [52]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rng: Path("turntable/3.npy").unlink(), "line 5: turntable/3.npy does not exist"),
        (
            lambda rng: np.save("turntable/3.npy", signals.white(rng, 6, 500)),
            "line 5: no one wavefront",
        ),
        (
            lambda rng: np.save("turntable/3.npy", signals.snapshots(rng, [5], 20, 4)),
            "has 4 channels",
        ),
        (lambda rng: Path("turntable/list.csv").write_text("0.npy,10\n"), "needs a header"),
        (
            lambda rng: Path("turntable/list.csv").write_text("file,angle_deg\n0.npy,7,5"),
            "more values",
        ),
        (
            lambda rng: Path("turntable/list.csv").write_text("file;angle_deg\n0.npy;N\n"),
            "'N' is not a number",
        ),
        (
            lambda rng: Path("turntable/list.csv").write_text("file,angle_deg\n0.npy,0\n"),
            "too coarse",
        ),
    ],
)
def test_a_bad_survey_is_named_and_writes_nothing(rng, capsys, change, cause):
    arguments = survey(AROUND[:6], lambda a: signals.received(rng, patches(np.array([a])), 30, 500))
    change(rng)
    assert main(arguments) and cause in capsys.readouterr().err and not Path("table.npz").exists()


@pytest.mark.parametrize("name", ["table", "rigid", "ambisonics", "near"])
def test_derivatives_agree_with_differences_of_the_true_response(name):
    """They are compared through a a^H, which does not depend on the phase."""
    manifold, truth = {
        "table": (at_frequency(read_response(GOOD), 6, None), lambda a, e: patches(a)),
        "rigid": (
            spheres.rigid_sphere(0.4 * BALL),
            lambda a, e: on_sphere(0.8 * np.pi, BALL @ signals.toward(a, e).T),
        ),
        "ambisonics": (spheres.ambisonics(9), lambda a, e: ambix(2, a, e)),
        "near": (near_field(points_at(CLOUD)), lambda a, e: signals.near(CLOUD, a, [3], e)),
    }[name]
    space, angle, elevation = manifold.space, np.array([37.0]), np.array([0.0])
    directions = space.from_degrees(angle, elevation)
    if name == "near":
        directions[..., -1] = manifold.scale / 3
    waves = manifold.response(directions)
    slopes = manifold.derivatives(directions, waves)

    def outer(steps):
        own = truth(angle + steps[0], elevation + steps[1])
        return len(own) * own @ own.conj().T / np.vdot(own, own)

    np.testing.assert_allclose(waves @ waves.conj().T, outer([0, 0]), atol=1e-4)
    for axis, steps in enumerate(np.degrees(1e-4 * np.eye(2))[: space.dimensions]):
        change = slopes[..., axis] @ waves.conj().T
        np.testing.assert_allclose(
            change + change.conj().T, (outer(steps) - outer(-steps)) / 2e-4, atol=2e-3
        )


def test_a_rigid_spheres_diffuse_coherence_is_the_mean_over_all_directions():
    sphere = spheres.rigid_sphere(0.4 * BALL)
    waves = on_sphere(0.8 * np.pi, BALL @ sphere.space.evenly().T)
    mean = waves @ waves.conj().T
    np.testing.assert_allclose(sphere.diffuse_coherence(), mean / mean[0, 0], atol=2e-3)
