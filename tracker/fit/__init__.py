"""Features, regressors and the fitting step."""
