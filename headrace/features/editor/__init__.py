"""What the flow builder needs from the server: samples, tests, renames, copies and differences."""
