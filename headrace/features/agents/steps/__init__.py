"""Run Agent, and the hidden steps that an Agent is compiled to."""
