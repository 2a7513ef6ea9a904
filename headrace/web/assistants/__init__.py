"""The API as tools: for the Builder, and over MCP for outside assistants."""
