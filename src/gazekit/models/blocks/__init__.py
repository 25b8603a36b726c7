"""The kinds of feature, one file each. Each has a `FEATURE_BLOCK`, and a fit names it by its file."""
