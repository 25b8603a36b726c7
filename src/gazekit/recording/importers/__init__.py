"""The import formats, one file each. Each has an `IMPORTER`, and is named after its file."""
