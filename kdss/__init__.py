"""Point geometry."""
