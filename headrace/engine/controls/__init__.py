"""Actions on existing runs: cancel, retry, rerun, resolving unknown writes, and child runs."""
