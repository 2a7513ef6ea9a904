"""The platform's mail: sent at once, or kept in a transaction to be sent after it commits."""
