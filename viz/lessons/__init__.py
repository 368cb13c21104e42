"""Lessons from any circuit: its steps, its explanation, classic mistakes and fresh exercises."""
