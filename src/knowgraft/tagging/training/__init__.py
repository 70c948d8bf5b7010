"""Training a tagger: its lexicon, its network, and the choice between them."""
