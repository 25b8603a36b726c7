"""Models, their fitting and their evaluation."""
