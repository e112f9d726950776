"""The nouns that every other part uses. Nothing here imports the rest of execstate."""
