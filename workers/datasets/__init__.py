"""Histories that are stored once and used by id."""

from workers.datasets.meanings import check_override, overlaid
from workers.datasets.store import Datasets

__all__ = ["Datasets", "check_override", "overlaid"]
