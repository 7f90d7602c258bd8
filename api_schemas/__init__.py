"""The one description of requests, strategies, results and errors."""
