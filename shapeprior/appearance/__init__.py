"""What an image looks like: its features, and the colours of an object in it."""
