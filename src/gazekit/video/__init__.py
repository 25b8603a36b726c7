"""The one camera, decoder and encoder."""
