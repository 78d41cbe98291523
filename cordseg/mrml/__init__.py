"""What the two Slicer modules share. Only they import it, and it runs only inside Slicer."""
