"""Which samples a model is scored on, and its errors there."""
