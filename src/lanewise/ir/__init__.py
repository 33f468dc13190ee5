"""The one IR that every reader produces and every writer consumes."""
