"""The functions that expressions can call, with a module for each group."""
