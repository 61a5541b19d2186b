"""What the methods that reweigh rows or classes share."""
