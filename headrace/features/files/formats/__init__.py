"""Text, JSON, JSON Lines, CSV, xlsx, XML and YAML: see `reading` and `writing`."""
