"""Agents. Each is compiled to a flow, so the one runner makes its turns durable."""
