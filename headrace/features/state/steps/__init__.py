"""The State and Dedupe steps."""
