"""The thought stream: attention, roles, the driver, knowledge and reflection."""
