"""A boarding kennel's diary."""
