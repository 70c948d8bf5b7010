"""The tagger, which finds labelled spans and gives them the ids of a graph."""
