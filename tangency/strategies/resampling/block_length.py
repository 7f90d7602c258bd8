"""Politis and White's (2004) block length, with Patton, Politis and White's (2009) correction."""

import numpy as np

from tangency.arrays import Floats


def block_lengths(sample: Floats, *, stationary: bool) -> Floats:
    """The best length for each column of a (T, N) sample, for the stationary or the circular bootstrap."""
    periods = len(sample)
    centred = sample - sample.mean(axis=0)
    run = max(5, int(np.log10(periods)))
    longest_lag = int(np.ceil(np.sqrt(periods))) + run
    lags = np.arange(longest_lag + 1)
    autocovariance = np.array(
        [np.einsum("ti,ti->i", centred[lag:], centred[: max(0, periods - lag)]) for lag in lags]
    )

    # The bandwidth is twice the lag at which `run` negligible autocorrelations begin.
    negligible = np.abs(autocovariance) < 2 * np.sqrt(np.log10(periods) / periods) * autocovariance[0]
    quiet = np.lib.stride_tricks.sliding_window_view(negligible[:-1], run, axis=0).all(axis=2)
    bandwidth = np.where(quiet.any(axis=0), np.clip(2 * quiet.argmax(axis=0), 2, longest_lag), longest_lag)

    tapered = np.clip(2 * (1 - lags[:, None] / bandwidth), 0, 1) * autocovariance
    bias, long_run = 2 * lags @ tapered, 2 * tapered.sum(axis=0) - autocovariance[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        length = (2 * bias**2 / ((2 if stationary else 4 / 3) * long_run**2) * periods) ** (1 / 3)
    capped: Floats = np.fmin(length, np.ceil(min(3 * np.sqrt(periods), periods / 3)))
    return capped
