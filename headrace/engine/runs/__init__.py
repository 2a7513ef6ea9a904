"""Starts, queues, executes and records runs.

Other packages use the modules at this level. `core`, `queue`, `journal` and `execution` implement
them.
"""
