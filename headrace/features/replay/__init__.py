"""Replays recorded runs against a flow, without sending or storing anything."""

CASE = ".case.yaml"
"""The suffix of a test case's file name."""
