"""Labels, markups, data sets and shapes."""
