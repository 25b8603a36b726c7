"""gazekit as an eye tracker in PsychoPy: `builder` has its settings, and `device` runs in ioHub's process."""
