"""Which frames and sessions are fit to learn from."""
