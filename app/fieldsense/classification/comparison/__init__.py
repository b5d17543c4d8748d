"""Classification methods compared on the same folds."""
