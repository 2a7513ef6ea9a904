"""Runs a flow against what was recorded of earlier runs, with nothing sent or stored."""

CASE = ".case.yaml"
"""Ends the name of a test case's file."""
