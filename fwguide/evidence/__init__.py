"""Figures and claims that come from other people, each with its source."""
