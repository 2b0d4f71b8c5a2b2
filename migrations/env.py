"""Alembic's entry point. The connection and its transaction come from `upgrade`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="memory_platform")
context.run_migrations()
