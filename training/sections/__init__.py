"""Makes the weights of `cordseg.cervical.sections.network`."""
