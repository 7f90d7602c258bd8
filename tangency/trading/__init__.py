"""From a target to orders: accounts, whole lots, and the books."""
