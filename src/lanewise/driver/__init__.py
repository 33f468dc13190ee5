"""From options and source to output: reading, pipelines and the disk cache."""
