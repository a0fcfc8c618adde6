"""Scoring a policy that is written in Python."""
