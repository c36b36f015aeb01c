"""The search for a schedule: list schedulers, lower bounds, and a pond of frogs."""
