"""A Solution as a folder of files: `headrace push` and `headrace pull`."""
