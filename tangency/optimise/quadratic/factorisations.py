"""Cholesky and QR factorisations that are updated as rows and columns come and go.

Arrays are allocated once, at their largest, and `count` or `rank` says how much of them is in use.
"""

from typing import NamedTuple

import numpy as np

from tangency.arrays import Floats, Ints, inlined, inner


class Span(NamedTuple):
    """`rank` vectors of `count` entries, as `triangle' basis`. The row after the last of each is scratch."""

    basis: Floats  # orthonormal rows
    triangle: Floats  # upper


@inner
def products(rows: Floats, rank: int, vector: Floats, count: int, shares: Floats) -> None:
    """`shares = rows @ vector`. Here and below, four rows go at once, as short loops cost mostly their start."""
    for r in range(0, rank - 3, 4):
        a = b = c = d = 0.0
        for k in range(count):
            a, b = a + rows[r, k] * vector[k], b + rows[r + 1, k] * vector[k]
            c, d = c + rows[r + 2, k] * vector[k], d + rows[r + 3, k] * vector[k]
        shares[r], shares[r + 1], shares[r + 2], shares[r + 3] = a, b, c, d
    for r in range(rank - rank % 4, rank):
        shares[r] = dot(rows[r], vector, count)


@inner
def project(span: Span, rank: int, vector: Floats, count: int, shares: Floats) -> None:
    """Take the span out of `vector`. `shares` receives how much of each row of the basis went."""
    products(span.basis, rank, vector, count, shares)
    for r in range(0, rank - 3, 4):
        _subtract_four(vector, span.basis[r:], shares[r:], 0, count)
    for r in range(rank - rank % 4, rank):
        add_multiple(vector, span.basis[r], -shares[r], count)


@inlined
def _subtract_four(vector: Floats, rows: Floats, shares: Floats, start: int, stop: int) -> None:
    a, b, c, d = shares[0], shares[1], shares[2], shares[3]
    for k in range(np.uintp(start), np.uintp(stop)):
        vector[k] -= a * rows[0, k] + b * rows[1, k] + c * rows[2, k] + d * rows[3, k]


@inner
def add_vector(span: Span, rank: int, count: int) -> float:
    """Take in the vector in the basis's scratch row. Returns the length of its part outside the span."""
    vector, shares = span.basis[rank], span.triangle[rank]
    span.triangle[:rank, rank] = 0.0
    length = np.sqrt(dot(vector, vector, count))
    for _ in range(2):
        project(span, rank, vector, count, shares)
        for r in range(rank):
            span.triangle[r, rank] += shares[r]
        before, length = length, np.sqrt(dot(vector, vector, count))
        if length > before / 2:  # else rounding may have left it short of orthogonal
            break
    multiply(vector, 1 / length if length > 0 else 0.0, count)
    span.triangle[rank, rank] = length
    return float(length)


@inner
def drop_vector(span: Span, place: int, rank: int, count: int) -> None:
    _drop_column(span.triangle, place, rank)
    for r in range(place, rank - 1):
        cosine, sine = _eliminate(span.triangle[r, r:], span.triangle[r + 1, r:], rank - 1 - r)
        _rotate(span.basis[r], span.basis[r + 1], cosine, sine, count)


@inner
def add_entry(span: Span, rank: int, count: int) -> None:
    """Lengthen the vectors by the entries in the triangle's scratch row."""
    spare = span.basis[rank]
    spare[:count], spare[count] = 0.0, 1.0
    for r in range(rank):
        span.basis[r, count] = 0.0
        cosine, sine = _eliminate(span.triangle[r, r:], span.triangle[rank, r:], rank - r)
        _rotate(span.basis[r], spare, cosine, sine, count + 1)


@inner
def drop_entry(span: Span, place: int, rank: int, count: int) -> None:
    """Remove one entry of every vector. They must stay independent."""
    spare = span.basis[rank]
    spare[:count], spare[place] = 0.0, 1.0
    add_vector(span, rank, count)
    span.triangle[rank, :rank] = 0.0
    for r in range(rank - 1, -1, -1):
        row = span.basis[r]
        if row[place] != 0:
            radius = np.sqrt(spare[place] ** 2 + row[place] ** 2)
            cosine, sine = spare[place] / radius, row[place] / radius
            _rotate(spare, row, cosine, sine, count)
            _rotate(span.triangle[rank, r:], span.triangle[r, r:], cosine, sine, rank - r)
        close_gap(row, place, count)


@inner
def drop_from_factor(factor: Floats, place: int, count: int, span: Span, rank: int) -> None:
    """Remove a row and column of `factor' factor`, and keep up the span of vectors that were solved `forward`."""
    _drop_column(factor, place, count)
    for k in range(place, count - 1):
        cosine, sine = _eliminate(factor[k, k:], factor[k + 1, k:], count - 1 - k)
        _rotate(span.basis[:, k], span.basis[:, k + 1], cosine, sine, rank)
    drop_entry(span, count - 1, rank, count)


@inner
def forward(upper: Floats, vector: Floats, count: int) -> None:
    """Solve `upper' x = vector` in place."""
    whole = count - count % 4
    for k in range(count):
        vector[k] *= 1 / upper[k, k]
        stop = k - k % 4 + 4 if k < whole else count
        for j in range(k + 1, stop):
            vector[j] -= vector[k] * upper[k, j]
        if k % 4 == 3:
            _subtract_four(vector, upper[k - 3 :], vector[k - 3 :], stop, count)


@inner
def backward(upper: Floats, vector: Floats, count: int) -> None:
    """Solve `upper x = vector` in place."""
    for k in range(count - 1, -1, -1):
        vector[k] = (vector[k] - dot(upper[k, k + 1 :], vector[k + 1 :], count - k - 1)) * (1 / upper[k, k])


@inlined
def _drop_column(upper: Floats, place: int, count: int) -> None:
    for k in range(count):
        close_gap(upper[k], max(place, k - 1), count)


@inlined
def _eliminate(top: Floats, bottom: Floats, count: int) -> tuple[float, float]:
    """Rotate two rows so that `bottom` starts with 0. Returns the cosine and the sine."""
    radius = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
    cosine, sine = top[0] / radius, bottom[0] / radius
    _rotate(top, bottom, cosine, sine, count)
    return cosine, sine


@inlined
def _rotate(top: Floats, bottom: Floats, cosine: float, sine: float, count: int) -> None:
    for j in range(count):
        top[j], bottom[j] = cosine * top[j] + sine * bottom[j], cosine * bottom[j] - sine * top[j]


@inlined
def dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += left[k] * right[k]
    return total


@inlined
def add_multiple(target: Floats, source: Floats, multiple: float, count: int) -> None:
    for k in range(count):
        target[k] += multiple * source[k]


@inlined
def multiply(target: Floats, multiple: float, count: int) -> None:
    for k in range(count):
        target[k] *= multiple


@inlined
def copy(source: Floats, target: Floats, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


@inlined
def close_gap(row: Floats | Ints, place: int, count: int) -> None:
    for k in range(np.uintp(place), np.uintp(count - 1)):
        row[k] = row[k + np.uintp(1)]
