"""The programs and connections that the platform runs on."""
