"""The version of the tool, which every stored artifact records."""

__version__ = "0.3.0"
