"""Small worlds in which tracking can be watched at work."""
