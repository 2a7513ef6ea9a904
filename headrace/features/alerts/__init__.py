"""Telling people that a flow has failed or gone silent."""
