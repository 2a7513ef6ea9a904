"""The triggers that need no feature: manual, webhook, schedule, event and linked."""
