"""The steps that need no feature: logic, waits, values and Subflow."""
