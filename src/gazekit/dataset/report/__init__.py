"""A dataset's report and card."""
