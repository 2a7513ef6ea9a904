"""The kinds of Connection that reach files."""
