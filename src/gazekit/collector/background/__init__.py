"""Background logging: video, clicks and key presses while the person uses their own programs."""
