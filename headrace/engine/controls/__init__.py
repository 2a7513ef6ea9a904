"""What people and parent runs do to a run: Cancel, Retry, Rerun, and deciding about writes."""
