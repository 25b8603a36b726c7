"""What is shown when, and what counts."""
