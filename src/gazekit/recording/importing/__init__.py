"""How sessions from outside enter a study."""
