"""Three-way merges of flow documents: `mine` and `theirs` were both made from `base`."""
