"""Forms that people fill in to start or continue a run, and documents (ViewPorts) for them."""
