"""How the weights of `cordseg.cervical.robust.network` are made: `python -m training.edges.train`."""
