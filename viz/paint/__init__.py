"""From a Picture to a file."""
