"""From a request to its result: plans cut into parts, and the jobs that run them."""
