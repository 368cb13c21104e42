"""Exercises for a class: worksheets, quizzes and their marking."""
