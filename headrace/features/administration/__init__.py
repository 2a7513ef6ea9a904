"""A tenant as a whole: what it uses, its export and its deletion."""
