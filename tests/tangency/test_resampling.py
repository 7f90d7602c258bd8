import numpy as np
import pytest
from arch.bootstrap import optimal_block_length
from scipy import signal, stats

from tangency.hashing import name_keys, uniforms
from tangency.strategies.resampling import Resamples, Sampler
from tangency.strategies.resampling.block_length import block_lengths
from tangency.strategies.resampling.subsets import partitions, subsets

DRAWS = np.arange(200)
NOISE = np.random.default_rng(0).normal(0, 0.01, (600, 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]]
PERSISTENT = signal.lfilter([1], [1, -0.6], NOISE, axis=0)


def drawn(name, sample, **options):
    windows = Resamples(Sampler(name, **options), sample).windows(DRAWS, np.arange(sample.shape[1]))
    return np.array([windows.sample(index) for index in range(windows.count)])


def autocorrelation(samples):
    centred = samples - samples.mean(axis=-2, keepdims=True)
    return (centred[..., 1:, :] * centred[..., :-1, :]).mean() / (centred**2).mean()


def test_hashed_numbers_are_uniform_and_unrelated_across_draws_keys_and_seeds():
    numbers = uniforms(0, DRAWS, np.arange(500))
    assert stats.kstest(numbers.ravel(), "uniform").pvalue > 0.01
    for other in (
        np.roll(numbers, 1, axis=0),
        np.roll(numbers, 1, axis=1),
        uniforms(1, DRAWS, np.arange(500)),
    ):
        assert abs(np.corrcoef(numbers.ravel(), other.ravel())[0, 1]) < 0.01


@pytest.mark.parametrize("name", ["block", "circular", "stationary", "max-entropy"])
def test_block_samplers_keep_autocorrelation(name):
    assert autocorrelation(drawn(name, PERSISTENT)) == pytest.approx(autocorrelation(PERSISTENT), abs=0.07)


def test_the_plain_bootstrap_loses_autocorrelation_and_repeats_a_third_of_the_rows():
    assert abs(autocorrelation(drawn("iid", PERSISTENT))) < 0.01
    rows = Resamples(Sampler(), NOISE).rows(DRAWS)
    assert np.mean([len(set(row)) for row in rows]) / 600 == pytest.approx(1 - 1 / np.e, abs=0.005)


def test_blocks_have_their_length_and_only_circular_ones_wrap():
    for name, wraps in (("block", False), ("circular", True), ("stationary", True)):
        steps = np.diff(Resamples(Sampler(name, block_length=10), NOISE).rows(DRAWS))
        assert (steps % 600 != 1).mean() == pytest.approx(0.1, abs=0.004)
        assert (steps == -599).any() == wraps


def test_block_lengths_are_archs():
    sample = np.c_[PERSISTENT, NOISE, signal.lfilter([1], [1, -0.9], NOISE, axis=0)]
    expected = optimal_block_length(sample)
    np.testing.assert_allclose(block_lengths(sample, stationary=True), expected["stationary"])
    np.testing.assert_allclose(block_lengths(sample, stationary=False), expected["circular"])


@pytest.mark.parametrize(("freedom", "kurtosis"), [(None, 0), (10, 1)])
def test_parametric_draws_have_the_samples_moments_and_the_tails_asked_for(freedom, kurtosis):
    rows = drawn("parametric", NOISE + 0.005, degrees_of_freedom=freedom).reshape(-1, 3)
    np.testing.assert_allclose(rows.mean(axis=0), NOISE.mean(axis=0) + 0.005, atol=1e-4)
    np.testing.assert_allclose(np.cov(rows.T), np.cov(NOISE.T), atol=2e-6)
    np.testing.assert_allclose(stats.kurtosis(rows), kurtosis, atol=0.15)


def test_maximum_entropy_keeps_every_rank_and_the_mean_but_not_the_values():
    samples = drawn("max-entropy", NOISE)
    assert (samples.argsort(axis=1) == NOISE.argsort(axis=0)).all()
    np.testing.assert_allclose(samples.mean(axis=(0, 1)), NOISE.mean(axis=0), atol=1e-4)
    assert not np.isin(samples, NOISE).any()


def test_the_jackknife_leaves_out_each_row_once_and_a_little_bootstrap_uses_few():
    rows = Resamples(Sampler("jackknife"), NOISE[:5]).rows(np.arange(5))
    assert [set(range(5)) - set(row) for row in rows] == [{0}, {1}, {2}, {3}, {4}]
    rows = Resamples(Sampler("little-bootstraps"), NOISE).rows(DRAWS)
    assert rows.shape == (200, 600)
    assert len(set(rows[::10].ravel())) == np.ceil(600**0.7)


@pytest.mark.parametrize(("assets", "size"), [(50, 16), (300, 55), (500, 10), (5, 4)])
def test_every_asset_is_drawn_about_equally_often(assets, size):
    chosen = subsets(name_keys(map(str, range(assets))), size, 0, DRAWS, 200)
    assert all(len(set(row)) == size for row in chosen)
    assert np.abs(np.bincount(chosen.ravel(), minlength=assets) - 200 * size / assets).max() <= 2


def test_a_listing_changes_few_members_of_the_subsets_and_groups():
    keys = name_keys(map(str, range(320)))

    def together(groups, assets):
        pairs = np.zeros((320, 320))
        for members in (row for block in groups for row in block):
            pairs[np.ix_(members, members)] += 1
        return pairs[:assets, :assets]

    for assets in range(298, 312):
        for cut in (
            lambda count: [subsets(keys[:count], 55, 0, DRAWS, 200)],
            lambda count: partitions(keys[:count], count**0.7, 0, DRAWS[:16]),
        ):
            before, after = together(cut(assets), assets), together(cut(assets + 1), assets)
            assert np.abs(after - before).sum() < 0.08 * before.sum()
