"""How steps and triggers are declared: their config fields, and what they can return."""
