from dataclasses import replace

import daqp
import numpy as np
import pytest
from scipy.optimize import linprog

from tangency.estimates.risk import DenseRisk
from tangency.optimise.frontier import frontiers
from tangency.optimise.region import Region


def random_region(rng, size):
    """Round numbers on purpose: they make limits coincide, which is what breaks active-set methods."""
    groups = rng.integers(0, 5)
    labels = rng.integers(0, 3, size)
    rows = [np.ones(size), *(labels == g if g < 3 else rng.random(size) < 0.5 for g in range(groups))]
    region = Region(
        lower=rng.choice([0, 0, -0.1, -0.5, 0.5 / size], size if rng.random() < 0.3 else 1) * np.ones(size),
        upper=rng.choice([np.inf, 0.5, 2 / size, 0.25, 1 / size], size if rng.random() < 0.3 else 1)
        * np.ones(size),
        rows=np.array(rows, float),
        low=np.r_[1, rng.choice([-np.inf, -np.inf, 0, 0.25], groups)],
        high=np.r_[1, rng.choice([np.inf, 0.25, 0.5, 0.5, 1], groups)],
        centres=np.empty((0, size)),
        radii=np.empty(0),
    )
    if rng.random() < 0.4:
        region = region.within(np.zeros(size), rng.choice([1, 1.2, 2]))
    if rng.random() < 0.4:
        holdings = rng.dirichlet(np.ones(size)) * (rng.random(size) < 0.7)
        region = region.within(
            holdings if rng.random() < 0.5 else np.full(size, 1 / size), rng.choice([0, 0.2, 1])
        )
    return region


def random_problems(rng, size, periods, count=4):
    returns = rng.normal(0, 1, (count, periods, size)) + rng.normal(0, 1, (count, periods, 1))
    returns *= np.exp(rng.normal(0, 0.7, size)) * 10 ** rng.uniform(-4, 0)
    if rng.random() < 0.3:
        returns[:, :, 1] = returns[:, :, 0]
    hessians = returns.mT @ returns / periods
    return hessians, np.matvec(hessians, rng.normal(0, rng.choice([0, 0.1, 3]), (count, size)))


def lowest(region, direction):
    """Minimise a linear function over the region, by a dense programme written apart from the product's."""
    size, count = len(direction), len(region.radii)
    eye, rows, bounds = np.eye(size * (1 + count)), [], []
    for row, low, high in zip(region.rows, region.low, region.high, strict=True):
        rows += [row @ eye[:size], -row @ eye[:size]]
        bounds += [high, -low]
    for number, (centre, radius) in enumerate(zip(region.centres, region.radii, strict=True), 1):
        gaps = eye[number * size : (number + 1) * size]
        rows += [*(eye[:size] - gaps), *(-eye[:size] - gaps), gaps.sum(axis=0)]
        bounds += [*centre, *-centre, radius]
    finite = np.isfinite(bounds)
    limits = [*zip(region.lower, region.upper, strict=True), *[(0, None)] * (size * count)]
    options = {"dual_feasibility_tolerance": 1e-10, "primal_feasibility_tolerance": 1e-10}
    return linprog(
        direction @ eye[:size],
        np.array(rows)[finite],
        np.array(bounds)[finite],
        bounds=limits,
        options=options,
    )


@pytest.mark.parametrize("seed", range(6))
def test_degenerate_problems_end_feasible_with_no_better_direction(seed):
    rng, solved = np.random.default_rng(seed), 0
    for _ in range(40):
        size = rng.choice([2, 4, 8, 20, 40])
        region = random_region(rng, size)
        assert (region.start is None) == (lowest(region, np.zeros(size)).status == 2)
        if region.start is None:
            continue
        hessians, gains = random_problems(rng, size, rng.choice([size // 2 + 1, 3 * size]))
        for hessian, gain, weights in zip(
            hessians, gains, region.minimise(DenseRisk(hessians), gains), strict=True
        ):
            assert region.violation(weights) < 1e-11
            gradient = (hessian @ weights - gain) / (hessian.diagonal().max() + np.abs(gain).max())
            assert gradient @ weights - lowest(region, gradient).fun < 1e-9
            solved += 1
    assert solved > 40


def test_weights_agree_with_daqp_and_sit_exactly_on_their_bounds():
    rng, compared = np.random.default_rng(0), 0
    for _ in range(200):
        size = rng.choice([5, 30, 80])
        region = random_region(rng, size)
        if len(region.radii) or region.start is None:
            continue
        returns = rng.normal(0, 1, (2 * size, size)) + rng.normal(0, 1, (2 * size, 1))
        hessian, gain = returns.T @ returns / size, rng.normal(0, 0.3, size)
        upper, lower = (
            np.r_[region.upper, region.high].clip(max=1e30),
            np.r_[region.lower, region.low].clip(-1e30),
        )
        expected, _, status, _ = daqp.solve(hessian, -gain, region.rows, upper, lower, primal_tol=1e-12)
        weights = region.minimise(DenseRisk(hessian[None]), gain[None])[0]
        if status == 1:
            np.testing.assert_allclose(weights, expected, atol=1e-9)
            on_floor = np.abs(expected - region.lower) < 1e-11
            assert (weights[on_floor] == region.lower[on_floor]).all()
            compared += 1
    assert compared > 25


def test_no_point_of_a_region_is_reached_by_less_trading_than_its_closest():
    for rng in map(np.random.default_rng, range(40)):
        region, held = random_region(rng, 8), rng.normal(1 / 8, 0.3, 8)
        if (closest := region.closest(held)) is None:
            assert lowest(region, np.zeros(8)).status == 2
        else:
            assert region.violation(closest) < 1e-9
            assert lowest(region.within(held, np.abs(closest - held).sum() - 1e-6), np.zeros(8)).status == 2


@pytest.mark.parametrize("seed", [0, 4, 5])
def test_a_large_empty_region_is_found_to_be_empty(seed):
    rng, size = np.random.default_rng(seed), 200
    members = rng.random((70, size)) < 0.2
    shares, is_floor = members.mean(axis=1), np.arange(70) % 2 == 1
    low = np.where(is_floor, shares * rng.choice([0.9, 1.3, 1.6], 70), -np.inf)
    high = np.where(is_floor, np.inf, shares * rng.choice([0.5, 1], 70))
    rows = np.vstack([np.ones(size), members])
    region = replace(
        Region.box(size), upper=np.full(size, 0.5), rows=rows, low=np.r_[0, low], high=np.r_[0, high]
    )
    assert region.within(np.zeros(size), 1).start is None


def test_a_floor_that_passes_a_cap_by_a_hair_is_dropped():
    region = replace(Region.box(3), lower=np.array([-1.0, 0, 0]), upper=np.array([-1e-11, 1, 1]))
    assert region.at_least(0.0) == (region, True)


def test_relaxing_shares_the_shortfall_evenly_and_leaves_other_limits_alone():
    members = np.array([[1.0, 1, 1, 1], [1, 1, 0, 0]])
    caps = Region(
        np.zeros(4),
        np.full(4, 0.2),
        members,
        np.array([1, 0.1]),
        np.array([1, 0.9]),
        np.empty((0, 4)),
        np.empty(0),
    )
    relaxed = caps.relaxed()
    np.testing.assert_allclose(relaxed.upper, 0.25)
    assert (relaxed.lower == 0).all()
    assert (relaxed.low[1], relaxed.high[1]) == (0.1, 0.9)


def test_a_start_outside_the_region_gives_the_same_answer_or_none_if_it_is_empty():
    rng, counts = np.random.default_rng(7), [0, 0]
    for _ in range(60):
        region = random_region(rng, size := rng.choice([4, 20]))
        if (region.lower > region.upper).any():
            continue
        hessians, gains = random_problems(rng, size, 3 * size)
        found = region.minimise(DenseRisk(hessians), gains, rng.normal(0, 1, (len(gains), size)))
        if region.start is None:
            assert np.isnan(found).all()
        else:
            # Identical assets may split either way, so it is the gradient that is unique.
            gaps = np.matvec(hessians, found - region.minimise(DenseRisk(hessians), gains))
            assert np.abs(gaps).max() < 1e-10 * hessians.max()
            assert region.contains(found).all()
        counts[region.start is None] += 1
    assert min(counts) > 10


@pytest.mark.parametrize("evenness", [1e6, 1], ids=["around equal weights", "around an uneven index"])
def test_a_frontier_under_many_overlapping_bands_agrees_with_daqp(evenness):
    rng, size = np.random.default_rng(3), 60
    members = np.vstack([rng.permutation(size) % count == np.arange(count)[:, None] for count in (5, 20, 12)])
    rows, shares = np.vstack([np.ones(size), members]), members @ rng.dirichlet(np.full(size, evenness))
    region = replace(
        Region.box(size, 0.0), rows=rows, low=np.r_[1, 0.8 * shares], high=np.r_[1, 1.2 * shares]
    )
    returns = rng.normal(0, 1, (200, size)) + rng.normal(0, 1, (200, 1))
    mean, covariance = returns.mean(axis=0), np.cov(returns.T)
    points = frontiers(mean[None], DenseRisk(covariance[None]), region, 8)[0]
    np.testing.assert_allclose(points @ mean, np.linspace(points[0] @ mean, -lowest(region, -mean).fun, 8))
    for weights in points[:-1]:
        upper, lower = (
            np.r_[np.ones(size), region.high, 1e30],
            np.r_[region.lower, region.low, weights @ mean],
        )
        expected = daqp.solve(covariance, 0 * mean, np.vstack([rows, mean]), upper, lower, primal_tol=1e-12)[
            0
        ]
        np.testing.assert_allclose(weights, expected, atol=1e-8)
