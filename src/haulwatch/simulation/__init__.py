"""A seeded fleet for the demo, the tests and scale runs. It shares no code with any detector."""
