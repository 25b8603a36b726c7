"""Gaze inside a user's own program or web page, which draws what is shown."""
