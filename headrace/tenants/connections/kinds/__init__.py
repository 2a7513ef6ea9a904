"""One module for each kind of Connection. `headrace check` imports them: keep them light."""
