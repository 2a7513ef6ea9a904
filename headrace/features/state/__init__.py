"""What flows keep between runs: State values and Dedupe keys."""
