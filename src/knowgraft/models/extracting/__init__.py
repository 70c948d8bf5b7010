"""From raw text to facts, through the pairs of its linked mentions."""
