"""From a term to the nodes that it may name, ranked, with a reason and a confidence.

1. A word's vector is the sum of vectors for its word pieces, which start as an encoder's input
   embeddings, and for its runs of four letters. Training draws two names of one node together, and
   pushes its siblings away. Where under a quarter of the nodes have synonyms, definitions count
   as names. With neither, the vectors stay as they start.
2. Candidates are the nearest names in the nearest clusters, names with the term's words or with a
   run of them, names with its initials, and the parents of the best.
3. A linear ranker weighs some thirty clues, such as the cosine, how well each side's words are
   answered, and how many of a node's children also fit. Candidates compete with each other and
   with "none of them", which gives the confidence.
"""
