"""From pixels to directions and metres."""
