"""A choir's roster."""
