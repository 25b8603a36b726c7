"""Cameras, screens and angles. Arrays in, arrays out: mm and radians."""
