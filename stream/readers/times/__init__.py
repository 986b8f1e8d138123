"""When a post was written. What a value leaves open is settled by the file, or not at all."""
