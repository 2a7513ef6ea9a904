"""Retention: deletes old runs, and works out which rows belong to a run, Solution or tenant."""
