"""Brings recordings and data sets from outside into a study."""
