"""A run's journal: writing its entries, reading them back, and what is shown and kept of them."""
