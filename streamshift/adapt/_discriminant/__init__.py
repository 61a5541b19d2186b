"""The model and the solver of `TargetContrastiveLDA`."""
