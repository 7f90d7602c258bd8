"""Xiao Li (2018), Aggregating Information for Optimal Portfolio Weights."""
