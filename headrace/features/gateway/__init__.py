"""Gateway endpoints: stable addresses that start a published flow and answer with its result."""
