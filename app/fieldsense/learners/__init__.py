"""scikit-learn estimators for the published methods."""
