"""For each kind of target: how its labels reach the models, and how answers are scored."""
