"""Recipes that train FALCON trees."""
