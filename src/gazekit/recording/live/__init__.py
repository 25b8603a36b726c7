"""Sessions that gazekit records itself."""
