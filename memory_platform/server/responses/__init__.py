"""OpenAI's Responses API. A request becomes a chat request, and takes the same turn through the gateway."""
