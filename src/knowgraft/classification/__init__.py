"""Classifying: the network, linear models and the labels' own texts, and answers from them."""
