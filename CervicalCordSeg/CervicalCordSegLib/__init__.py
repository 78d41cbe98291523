"""The CervicalCordSeg module: detect, review, measure."""
