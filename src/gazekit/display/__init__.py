"""This computer's screens, and the pygame and Kivy windows that draw scenes."""
