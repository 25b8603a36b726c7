"""Finds the frames in which the eyes were on each event of ordinary use."""
