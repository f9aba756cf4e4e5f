"""A baseline and a candidate, paired by case id."""
