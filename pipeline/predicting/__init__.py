"""Answers and captions for new photographs, and pictures of the attention behind them."""
