"""The two papers' experiments, on any study."""
