"""What people read afterwards: HTML pages and CSV tables."""
