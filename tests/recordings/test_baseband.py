import numpy as np
import pytest
import torch
from scipy import signal

from sigdoa.recordings.baseband import Baseband


@pytest.mark.parametrize(
    ("frequency", "frame", "bins"),
    [(4000, 4096, slice(337, 347)), (200, 1000, slice(3, 6)), (23900, 1024, slice(503, 513))],
)
def test_snapshots_are_the_bins_of_a_short_time_transform(rng, frequency, frame, bins):
    samples = 1000 + rng.normal(size=(9000, 3)).T
    found, _ = Baseband(48000, frequency, 0.01, frame, frequency).snapshots(torch.tensor(samples))
    *_, expected = signal.stft(
        samples, nperseg=frame, detrend="constant", boundary=None, padded=False
    )
    expected = expected[:, bins].swapaxes(1, 2).reshape(3, -1) * frame / 2
    np.testing.assert_allclose(found, expected, atol=1e-7)
