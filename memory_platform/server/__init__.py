"""The HTTP server: the gateway, the API and MCP."""
