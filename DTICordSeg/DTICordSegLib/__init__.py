"""The DTICordSeg module: crop, apply, review."""
