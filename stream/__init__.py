"""Posts in motion: from dumps, a live feed or Kafka, through scoring, to the store."""
