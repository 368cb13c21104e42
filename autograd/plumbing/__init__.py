"""What the engine needs to live among Python and NumPy. None of it is backpropagation."""
