"""Read-only facts about functions."""
