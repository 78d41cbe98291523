"""Change between the visits of one subject, from their stored results."""
