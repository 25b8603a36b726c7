"""A dataset's samples, chosen and loaded for a model."""
