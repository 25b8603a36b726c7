"""Whether a frame shows the participant's open eyes."""
