"""The kinds of step, one file each. Each has a `STEP`, and is named after its file."""
