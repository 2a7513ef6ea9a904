"""Statistics of ended runs, kept as roll-ups so that reports never scan the runs."""
