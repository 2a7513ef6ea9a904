"""The Builder, which proposes drafts, and the guide to flows that assistants are given."""
