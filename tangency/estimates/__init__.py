"""Forecasts and risk models."""
