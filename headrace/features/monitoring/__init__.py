"""Runs as people see them: lists, searches, trails, timelines, live events, and health."""
