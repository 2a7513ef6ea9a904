"""Steps that reach people: email, forms, ViewPorts and notices."""
