"""The models, one file each. Each has a `MODEL`, and is named after its file."""
