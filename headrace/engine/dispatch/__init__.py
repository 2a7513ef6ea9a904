"""Keeps triggers in step with their flows, and starts the runs that they ask for."""
