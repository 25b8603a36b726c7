"""The public Python API, and each job that spans layers."""
