"""The steps that query and write databases."""
