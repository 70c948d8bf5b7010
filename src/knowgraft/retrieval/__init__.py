"""Retrieving the few facts of a graph that are relevant to an input, as sentences.

Each candidate node of a mention gets a weight. It is higher if the mention covers more of its text,
if the candidate is likelier, and if the node has fewer edges.

A tie, which is a fact that connects two mentions, scores highest. If the input has several texts,
ties between two texts come first. A fact about one mention gains from each word that it shares with
the rest of the input, which also chooses among a name's senses.

The selection spreads the facts over the mentions, keeps to one sense of a word in each graph, and
leaves out facts that score far below the best.
"""
