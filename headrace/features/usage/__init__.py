"""Usage of runs, steps and AI tokens: metering, spend limits and reports."""
