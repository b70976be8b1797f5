"""Stays and homes as drawings."""
