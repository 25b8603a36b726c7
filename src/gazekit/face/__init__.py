"""From a frame to a normalized face: landmarks, head pose and the warp."""
