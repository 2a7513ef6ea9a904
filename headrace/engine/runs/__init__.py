"""The life of a run, from its start to its trail."""
