"""Records as text, for terminals, agents and prompts."""
