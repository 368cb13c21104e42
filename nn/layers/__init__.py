"""Modules over Tensors, with PyTorch's arguments, weight shapes and `state_dict` keys."""
