"""Histories: from a table of numbers to clean excess returns, and which assets each window can use."""
