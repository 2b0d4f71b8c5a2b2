"""One turn of conversation: the context, the model call and its record."""
