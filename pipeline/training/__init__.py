"""Loading, training and evaluation, for every task."""
