"""Segment and measure the spinal cord on cervical T2 and diffusion MRI."""

__version__ = "0.1.0"
