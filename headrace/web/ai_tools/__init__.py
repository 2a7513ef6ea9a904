"""The API's routes as tools for language models: the Builder, and MCP clients."""
