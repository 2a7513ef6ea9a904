"""What a flow's ended runs add up to, kept ready so that nothing reads the runs to say it."""
