"""Agents: language models that use tools, each compiled to a flow so that it runs durably."""
