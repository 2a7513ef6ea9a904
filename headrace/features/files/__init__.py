"""File Stores, and the formats that their files are read and written in."""
