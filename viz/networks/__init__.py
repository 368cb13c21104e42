"""Neural networks as textbooks draw them: neurons as circles, and weights on the edges."""
