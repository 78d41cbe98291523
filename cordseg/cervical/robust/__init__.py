"""The default stages, free of what ties the paper to one scanner."""
