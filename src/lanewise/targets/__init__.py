"""What differs between targets, and the source-level types and built-ins that they share."""
