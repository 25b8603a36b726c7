"""From recordings to normalized samples in Parquet."""
