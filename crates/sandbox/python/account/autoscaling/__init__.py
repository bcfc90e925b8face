"""Auto Scaling. moto's differs from AWS in too many ways to correct, so this replaces it.

The instances are moto's.
"""
