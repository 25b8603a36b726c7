"""The face models that find landmarks."""
