"""What does not move: slides and paper."""
