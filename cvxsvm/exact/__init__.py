"""The standard form in rational arithmetic: its optimum, and its face of optimal multipliers."""
