"""What the methods that map both domains into one space share."""
