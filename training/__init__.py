"""Makes the networks' weights. It needs PyTorch."""
