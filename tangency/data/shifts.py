"""Assets that keep dates of their own, and are a period out of step. They would look unrelated to the rest."""

import numpy as np

from tangency.arrays import Bools, Floats
from tangency.data.columns import Columns
from tangency.data.meaning import Meaning
from tangency.errors import refusal

OWN_DATES = 0.1  # the share of dates that each of two calendars has alone; holidays make less
FEWEST = 24  # shared periods


def check_shifts(returns: Columns, sent: Floats, meaning: Meaning) -> None:
    """Refuse them. `sent` are the same columns before their rows were gathered or their holes filled.

    Dates cannot tell: the first of a month may name that month or the end of the last. Only the returns can.
    """
    if not np.isnan(sent[:, 0].sum()):  # a full column lacks no date
        return
    if not (apart := _on_own_dates(~np.isnan(sent)) & ~returns.among(meaning.accept)).any():
        return
    scores = (returns.values - returns.mean) / returns.deviation
    ours, theirs = (
        np.nansum(scores[:, side], axis=1) / np.isfinite(scores[:, side]).sum(axis=1)
        for side in (apart, ~apart)
    )
    if (shared := np.isfinite(ours + theirs)).sum() < FEWEST:
        return
    ours, theirs = ours[shared], theirs[shared]
    same, late, early = (
        np.corrcoef(*pair)[0, 1]
        for pair in ((ours, theirs), (ours[1:], theirs[:-1]), (ours[:-1], theirs[1:]))
    )
    if (best := max(late, early)) > max(0.2, 3 / len(ours) ** 0.5, 2 * abs(same)):
        message = (
            f"{returns.listed(apart)} seem to be dated one period {'later' if late > early else 'earlier'} than the "
            f"other assets: they move with them by {best:.2f} across that step, and by {same:.2f} without it. Give "
            "all assets the same dates, or `exclude` these. If the dates are right, name them in `accept`."
        )
        raise refusal("shifted_dates", message, "history.dates")


def _on_own_dates(present: Bools) -> Bools:
    """The columns that have many dates which the fullest lacks, and lack many that it has, while both exist."""
    fullest = present.sum(axis=0).argmax()
    if present[:, fullest].mean() > 1 - OWN_DATES:
        return np.zeros(present.shape[1], np.bool_)
    exists = np.logical_or.accumulate(present) & np.logical_or.accumulate(present[::-1])[::-1]
    both, usual = exists & exists[:, [fullest]], present[:, [fullest]]
    alone = np.minimum((both & present & ~usual).sum(axis=0), (both & ~present & usual).sum(axis=0))
    apart: Bools = alone > OWN_DATES * (both & present).sum(axis=0)
    return apart
