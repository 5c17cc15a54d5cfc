"""What is optimized: spaces, terms, objectives, their evaluators, and problems."""
