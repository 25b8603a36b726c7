"""From a model and looks to a better model. Nothing here knows of cameras, windows or files."""
