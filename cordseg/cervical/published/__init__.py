"""The stages exactly as the paper prints them."""
