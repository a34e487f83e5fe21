"""Questions to a vision-language model: escalation, prompts, crops and response parsing."""
