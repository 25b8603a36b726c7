"""Imported sessions, as a study keeps them."""
