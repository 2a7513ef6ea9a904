"""LaunchPads: a Solution's apps, each with a key, a set of endpoints and a page."""
