"""The service through HTTP, beside its peers."""
