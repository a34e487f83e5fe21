"""Controls and status icons with their state, label and value. `engine.find_elements` runs every step."""
