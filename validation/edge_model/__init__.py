"""How the weights of `cordseg.cervical.robust.network` are made: `python -m validation.edge_model.train`."""
