"""The MCP server: the four modes and the store, as tools for a model."""
