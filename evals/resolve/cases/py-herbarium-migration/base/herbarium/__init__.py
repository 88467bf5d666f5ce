"""A catalogue of pressed plants."""
