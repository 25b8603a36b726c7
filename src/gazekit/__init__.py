"""An accurate webcam gaze estimator for one person on every device they use. docs/python.md describes this API."""

import os

import lazy_loader

# With these transforms some webcams take a minute to open on Windows. OpenCV reads the setting when it is imported.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

# Each name in __init__.pyi is imported when first used, so that the command line and a tracker start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
