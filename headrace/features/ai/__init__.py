"""Calls to language models: the AI Connection, its two protocols and the AI generate step."""
