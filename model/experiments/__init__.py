"""The experiments of the two papers, on any data in the same form."""
