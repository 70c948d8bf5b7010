"""The few facts of a graph that bear on an input, in plain words.

A mention weighs more the more of its text it covers, the likelier its candidate and the fewer edges
that has. Ties count most, and of several texts those that join two of them. A fact about one
mention gains from each word that it shares with the rest of the input, which also chooses among a
name's senses. The facts are spread over the mentions, keep to one sense of a word in each graph,
and stop where they are far weaker than the best.
"""
