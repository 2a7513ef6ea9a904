"""Executing runs: the worker claims a run, the runner drives it, and an attempt calls one step."""
