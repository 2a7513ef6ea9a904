"""Forms that a run waits for or starts from, and ViewPorts."""
