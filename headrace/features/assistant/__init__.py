"""The Builder, an AI assistant that proposes changes to a draft, and its guide to flows."""
