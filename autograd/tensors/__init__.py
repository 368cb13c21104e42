"""Tensor, and the operations that change an array's shape. Read `op.py`, then `tensor.py`."""
