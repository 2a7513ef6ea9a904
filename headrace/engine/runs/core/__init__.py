"""The pure state machine that decides which steps of a run are ready. It does no I/O."""
