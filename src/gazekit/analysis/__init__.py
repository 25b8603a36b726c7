"""From recorded video to trials, fixations and areas of interest, and to the files that other tools read."""
