"""Torch modules only.

Shapes use N examples, R regions, T words, C visual channels and D word-vector channels.
"""
