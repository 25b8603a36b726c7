"""From recordings to shards."""
