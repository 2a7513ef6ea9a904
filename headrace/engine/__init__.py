"""Checks, publishes and runs flows. It names no feature: features attach through hooks."""
