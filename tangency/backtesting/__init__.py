"""The simulator, its metrics and its tests of significance."""
