"""Cord, hemorrhage and spared white matter on diffusion MRI, after Tidwell, Kim, Song and Nehorai (2010)."""
