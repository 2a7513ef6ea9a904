"""The steps that read, write and move files."""
