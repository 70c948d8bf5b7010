"""The parts of `evaluate`: the scores of a graph, the threshold for a precision, and the page."""
