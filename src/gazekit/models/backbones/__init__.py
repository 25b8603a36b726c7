"""The networks, one file each. Each has a `BACKBONE`, and is named after its file."""
