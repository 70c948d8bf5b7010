"""Listing the phrases of a corpus whose decision would change most.

1. `sample` holds a bounded part of the corpus, which is linked.
2. `words` splits it, and `candidates` finds its linked phrases and its repeated ones.
3. `features` describes each, and `ranking` estimates how many mentions a decision would correct.
4. `rows` adds the nodes, the examples and the whole corpus's counts. `sheet` writes the table.

In a column of terms, each whole term is a candidate, and `terms` takes the place of 2 and 3.
"""
