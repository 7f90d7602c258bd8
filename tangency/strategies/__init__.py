"""Rules, resampling and aggregation: what gives a target."""
