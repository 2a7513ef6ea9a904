"""Agents. Each is compiled to a flow, so the ordinary runner makes its turns durable."""
