import numpy as np
import pytest
from scipy import signal

from sigdoa.frontend.baseband import Baseband
from tests import signals

NUTTALL = [0.355768, 0.487396, 0.144232, 0.012604]


@pytest.mark.parametrize(
    ("frame", "first", "last"), [(4096, 337, 346), (999, 4, 6), (1024, 300, 512)]
)
def test_snapshots_are_the_bins_of_a_short_time_transform(rng, frame, first, last):
    samples, step = 1000 + rng.normal(size=(3, 9000)), 48000 / frame
    band = Baseband(48000, frame, (first - 0.1) * step, (last + 0.1) * step, first * step, 0, 0)
    window = signal.windows.general_cosine(frame, NUTTALL, sym=False)
    *_, expected = signal.stft(
        samples,
        1,
        window,
        frame,
        frame - frame // 3,
        detrend="constant",
        boundary=None,
        padded=False,
    )
    expected = expected[:, first : last + 1].swapaxes(1, 2).reshape(3, -1) * window.sum()
    np.testing.assert_allclose(band.snapshots(samples)[0], expected, atol=1e-7)


@pytest.mark.parametrize("length", [256, 3000])
def test_independent_snapshots_give_the_scatter_of_the_power(rng, length):
    snapshots, redundancy = Baseband(256, 256, -20, 10, 0, 0, 0).snapshots(
        signals.white(rng, 3000, length)
    )
    power = (np.abs(snapshots) ** 2).mean(-1)
    assert power.mean() ** 2 / power.var() == pytest.approx(
        snapshots.shape[1] / redundancy, rel=0.1
    )
