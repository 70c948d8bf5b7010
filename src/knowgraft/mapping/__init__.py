"""Ranking the nodes that a term may name, with a reason and a confidence.

1. `embedding_training` fits word embeddings to the graph's synonyms. They start from the encoder's
   input embeddings, and include character n-grams.
2. `candidates` lists the nearest names, those that share words or initials with the term, and the
   parents of the best.
3. `alignment` and `features` compare the term with each name, and look for contradictions.
4. `ranking` weighs the features. Candidates compete with each other and with "none of them".
5. A term that does not have the words of a name is ranked again, with more candidates and with the
   sentence encoder's cosines from `node_encodings`.
"""
