"""The closed-form parts of the models."""
