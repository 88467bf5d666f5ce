"""Shifts and hours."""
