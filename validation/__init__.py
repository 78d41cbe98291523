"""Checks of the cervical method on the reference scans beside the checkout, beyond what the scorer does."""
