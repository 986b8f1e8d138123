"""Bluesky's public posts, live from Jetstream."""
