"""How triggers fire: what listens, what is due, and what is filtered out."""
