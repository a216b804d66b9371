"""Pictures of a run: the live picture, the film and the report."""
