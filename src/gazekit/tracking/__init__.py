"""From a camera or a file to points on the screen."""
