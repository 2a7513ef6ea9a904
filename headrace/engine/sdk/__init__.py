"""All that a step, trigger or connector needs from Headrace."""
