"""The Trace: a computation as plain data, which all pictures and lessons are made from."""
