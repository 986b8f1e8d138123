"""The Kafka path: the producer, the Faust worker, and dead letters."""
