"""The correction of the blend by times and covariates."""
