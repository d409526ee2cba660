"""Signals built with NumPy alone, so that they check the library instead of sharing its faults."""

import numpy as np


def response(angles, sensors=16, spacing=0.5):
    sines = np.sin(np.radians(np.asarray(angles, float)))
    return np.exp(-2j * np.pi * spacing * np.arange(sensors)[:, None] * sines[..., None, :])


def white(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def exact(angles, snr_db=10.0, sensors=16, spacing=0.5, correlation=0.0):
    a = response(angles, sensors, spacing) * 10 ** (np.asarray(snr_db) / 20)
    coefficients = correlation + (1 - correlation) * np.eye(a.shape[-1])
    return a @ coefficients @ a.conj().swapaxes(-1, -2) + np.eye(sensors)


def snapshots(rng, angles, snr_db=10.0, sensors=16, count=1000, spacing=0.5, gains=1.0):
    a = response(angles, sensors, spacing) * 10 ** (np.asarray(snr_db) / 20)
    signal = a @ white(rng, *a.shape[:-2], a.shape[-1], count)
    return np.asarray(gains)[..., None] * signal + white(rng, *signal.shape)


def sensor_errors(rng, shape, gain_db, phase_deg):
    return 10 ** (rng.normal(0, gain_db, shape) / 20) * np.exp(
        1j * np.radians(rng.normal(0, phase_deg, shape))
    )


def random_pairs(rng, trials, separation):
    return rng.uniform(-59, 59 - separation, (trials, 1)) + np.array([0, separation])


def audio(rng, angle, frequency=4000.0, sensors=8, pitch=0.04, rate=48000, seconds=1.0, noise=0.01):
    """[samples, sensors]. A source at a positive angle reaches the first sensor first."""
    delays = np.arange(sensors) * pitch * np.sin(np.radians(angle)) / 343
    time = np.arange(int(rate * seconds))[:, None] / rate - delays
    return 0.2 * np.cos(2 * np.pi * frequency * time) + noise * rng.normal(size=time.shape)


def exactness(method):
    """Degrees. The sparse methods average over the points of a grid."""
    return 0.03 if method in ("sbl", "spice") else 1e-3


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def circle(sensors, radius):
    turns = 2 * np.pi * np.arange(sensors) / sensors
    return radius * np.column_stack([np.cos(turns), np.sin(turns)])


ARRAYS = {  # wavelengths
    "uniform": 0.5 * np.arange(6),
    "nested": 0.5 * np.array([0, 1, 2, 3, 7, 11]),
    "coprime": 0.5 * np.array([0, 2, 3, 4, 6, 9]),
    "irregular": np.array([0, 0.41, 1.13, 1.5, 2.37, 2.9]),
    "circle": circle(7, 0.5),
    "plane": 0.5 * np.indices((3, 4)).reshape(2, -1).T,
    "cloud": np.random.default_rng(0).uniform(-0.6, 0.6, (9, 3)),
}


def toward(azimuth, elevation):
    around, up = np.broadcast_arrays(np.radians(azimuth), np.radians(elevation))
    return np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)


def steering(positions, angles, elevation=0):
    """[..., M, K]."""
    if np.ndim(positions) == 1:
        return np.exp(-2j * np.pi * positions[:, None] * np.sin(np.radians(angles))[..., None, :])
    return np.exp(2j * np.pi * positions @ toward(angles, elevation)[..., : positions.shape[1]].mT)


def exact_on(positions, angles, elevation=0, snr_db=10.0):
    a = steering(positions, angles, elevation) * 10 ** (np.asarray(snr_db) / 20)
    return a @ a.conj().mT + np.eye(len(positions))


def turned(degrees):
    return (np.asarray(degrees) + 180) % 360 - 180


def near(positions, angles, ranges, elevation=0):
    """[M, K], of sources at these ranges from the centroid. A line lies along -y."""
    points = np.outer(positions, [0, -1, 0]) if np.ndim(positions) == 1 else positions
    points = np.pad(points - points.mean(0), [(0, 0), (0, 3 - points.shape[1])])
    ranges = np.asarray(ranges, float)
    paths = np.linalg.norm(toward(angles, elevation) * ranges[:, None] - points[:, None], axis=-1)
    return ranges / paths * np.exp(-2j * np.pi * (paths - ranges))


def received(rng, waves, snr_db=20, count=1000):
    """Snapshots of uncorrelated sources with these responses [..., M, K]."""
    signal = 10 ** (snr_db / 20) * waves @ white(rng, *waves.shape[:-2], waves.shape[-1], count)
    return signal + white(rng, *signal.shape)
