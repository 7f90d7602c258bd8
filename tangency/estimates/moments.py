"""Weighted moments of a batch of samples, each of which is some rows and columns of one table."""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints, compiled, inner
from tangency.estimates.risk import DenseRisk, FactorRisk, RiskModel

# From this many assets on, BLAS's packing of a sample pays for itself.
BLAS_ASSETS = 128
# From this many on, moments keep the centred returns as factors, and form a covariance only on demand.
MANY_ASSETS = 600


class Samples(NamedTuple):
    """Sample b is `series[columns[b]][:, rows[b]]`. One row of `rows` or `columns` serves all samples."""

    series: Floats  # (all assets, all periods)
    rows: Ints  # (B or 1, T)
    columns: Ints  # (B or 1, N)


class Moments(NamedTuple):
    mean: Floats  # (B, N)
    sample: RiskModel  # divisor T
    fourth: Floats  # (B,), the mean of |z_t|^4 over standardised rows


def moments(samples: Samples, weights: Floats) -> Moments:
    """With (T,) `weights` that sum to 1."""
    count, assets = max(len(samples.rows), len(samples.columns)), samples.columns.shape[1]
    figures = (mean, variances, fourth) = (
        np.empty((count, assets)),
        np.empty((count, assets)),
        np.empty(count),
    )
    is_wide, unwanted = assets >= MANY_ASSETS, np.empty((0, 0, 0))
    centred = np.empty((count if is_wide else 1, assets, len(weights)))
    if is_wide:
        width = _centre(*samples, weights, 0, count, centred, unwanted, *figures)
        return Moments(mean, FactorRisk(centred[:, :, :width], np.zeros((count, assets)), variances), fourth)
    matrices = np.empty((count, assets, assets))
    if assets < BLAS_ASSETS:
        _centre(*samples, weights, 0, count, centred, matrices, *figures)
    for index in range(count if assets >= BLAS_ASSETS else 0):
        lines = centred[0, :, : _centre(*samples, weights, index, index + 1, centred, unwanted, *figures)]
        np.matmul(lines, lines.T, out=matrices[index])
    return Moments(mean, DenseRisk(matrices), fourth)


def recent_means(samples: Samples, shares: Floats) -> Floats:
    """The (B, N) means of each sample's last periods, weighted by `shares`."""
    means = np.empty((max(len(samples.rows), len(samples.columns)), samples.columns.shape[1]))
    _average(*samples, np.ascontiguousarray(shares), means)
    return means


@compiled
def _average(series: Floats, rows: Ints, columns: Ints, shares: Floats, means: Floats) -> None:
    for index in range(len(means)):
        last = rows[index % len(rows), -len(shares) :]
        for i, column in enumerate(columns[index % len(columns)]):
            total = 0.0
            for t in range(len(shares)):
                total += shares[t] * series[column, np.uintp(last[t])]
            means[index, i] = total


@compiled
def _centre(
    series: Floats,
    rows: Ints,
    columns: Ints,
    weights: Floats,
    first: int,
    stop: int,
    centred: Floats,
    matrices: Floats,
    means: Floats,
    variances: Floats,
    fourth: Floats,
) -> int:
    """Fill `centred` (B or 1, N, T) with these samples, less their means and times the root of each weight.

    A period that a sample repeats is entered once, with its weights added. Returns the most periods entered.
    `matrices`, unless it is empty, receives each sample's covariance while that is still in the cache.
    """
    periods, widest = len(weights), 0
    merged, mass, scratch = np.empty(periods, np.int64), np.zeros(series.shape[1]), np.empty((5, periods))
    own_roots, lengths, gathered = scratch[2], scratch[3], scratch[4]
    for t in range(periods):
        own_roots[t] = np.sqrt(weights[t])
    for index in range(first, stop):
        drawn, lines, is_run = rows[index % len(rows)], centred[index % len(centred)], True
        for t in range(periods):
            is_run &= drawn[t] == drawn[0] + t
        width, shares, roots = periods, weights, own_roots
        if not is_run:
            shares, roots = scratch[0], scratch[1]
            width = _merge(drawn, weights, mass, merged, shares, roots)
        lengths[:] = 0.0
        for i, column in enumerate(columns[index % len(columns)]):
            values, line = series[column], lines[i]
            if is_run:
                values = values[drawn[0] :]
            else:
                for t in range(width):
                    gathered[t] = values[np.uintp(merged[t])]
                values = gathered
            means[index, i], variances[index, i] = _standardise(values, shares, roots, line, lengths[:width])
            for t in range(width, periods if len(centred) > 1 else 0):
                line[t] = 0.0
        total = 0.0
        for t in range(width):
            total += lengths[t] ** 2 / shares[t] if shares[t] > 0 else 0.0
        fourth[index], widest = total, max(widest, width)
        if len(matrices):
            _multiply_out(lines, width, matrices[index])
    return widest


@inner
def _merge(rows: Ints, weights: Floats, mass: Floats, taken: Ints, shares: Floats, roots: Floats) -> int:
    """List each distinct row with its total weight, and count them. `mass` is scratch, and all 0 between calls."""
    for t, row in enumerate(rows):
        mass[np.uintp(row)] += weights[t]
    distinct = 0
    for row in rows:
        taken[distinct], shares[distinct] = row, mass[np.uintp(row)]
        mass[np.uintp(row)] = 0.0
        distinct += shares[distinct] > 0
    for t in range(distinct):
        roots[t] = np.sqrt(shares[t])
    return distinct


@inner
def _standardise(
    values: Floats, shares: Floats, roots: Floats, line: Floats, lengths: Floats
) -> tuple[float, float]:
    """Centre one asset into `line`, add its standardised squares to `lengths`, and return its mean and variance."""
    # Measured from the latest of its own values, the variance keeps its digits however large the mean.
    origin, shift, squares = values[len(lengths) - 1], 0.0, 0.0
    for t in range(len(lengths)):
        gap = values[t] - origin
        shift, squares = shift + shares[t] * gap, squares + shares[t] * gap * gap
    mean, variance = origin + shift, max(squares - shift * shift, 0.0)
    precision = 1 / variance
    for t in range(len(lengths)):
        line[t] = centred = (values[t] - mean) * roots[t]
        lengths[t] += centred * centred * precision
    return mean, variance


@inner
def _multiply_out(lines: Floats, width: int, matrix: Floats) -> None:
    """`lines @ lines.T` over the first `width` periods, three lines by three, whose sums fill the registers."""
    last = len(lines) - 1
    for i in range(0, len(lines), 3):
        j, k = min(i + 1, last), min(i + 2, last)
        for p in range(0, i + 1, 3):
            q, r = min(p + 1, last), min(p + 2, last)
            ip = iq = ir = jp = jq = jr = kp = kq = kr = 0.0
            for t in range(np.uintp(width)):
                x, y, z = lines[i, t], lines[j, t], lines[k, t]
                ip, jp, kp = ip + x * lines[p, t], jp + y * lines[p, t], kp + z * lines[p, t]
                iq, jq, kq = iq + x * lines[q, t], jq + y * lines[q, t], kq + z * lines[q, t]
                ir, jr, kr = ir + x * lines[r, t], jr + y * lines[r, t], kr + z * lines[r, t]
            for column, (top, middle, bottom) in ((p, (ip, jp, kp)), (q, (iq, jq, kq)), (r, (ir, jr, kr))):
                matrix[i, column] = matrix[column, i] = top
                matrix[j, column] = matrix[column, j] = middle
                matrix[k, column] = matrix[column, k] = bottom
