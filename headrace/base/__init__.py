"""Values, errors, the database, encryption and the network. It knows no tenant or flow."""
