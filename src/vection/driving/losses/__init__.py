"""Driving losses. Each works with any driving model, through `Policy.decide`."""
