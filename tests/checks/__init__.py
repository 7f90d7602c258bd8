"""Long checks of the running service. Each is a command: python -m tests.checks.NAME"""
