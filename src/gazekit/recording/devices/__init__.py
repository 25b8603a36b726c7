"""Descriptions of screens and cameras."""
