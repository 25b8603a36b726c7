"""A run on the disk: reading, writing, its report, and erasing."""
