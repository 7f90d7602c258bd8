"""Histories that are stored once and used by id."""

from workers.datasets.store import Datasets

__all__ = ["Datasets"]
