"""The Form and ViewPort steps."""
