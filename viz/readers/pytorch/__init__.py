"""Reading PyTorch. Only this folder imports torch, and only once the user has."""
