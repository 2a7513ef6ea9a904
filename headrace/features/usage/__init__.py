"""What has been used: runs, steps, AI tokens and their cost."""
