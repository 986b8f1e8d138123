class ModelError(Exception):
    """A model or a training file cannot be used; the message says why and what to do."""
