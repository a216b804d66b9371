"""Track drones with an event camera."""
