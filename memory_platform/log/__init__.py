"""The event log: appending, reading, the hash chain and erasure."""
