"""The flow document, its checker, and its drafts and versions."""
