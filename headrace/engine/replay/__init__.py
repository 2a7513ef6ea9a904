"""Runs a flow against what was recorded of earlier runs, with nothing sent or stored."""
