"""The ridge models: one on TF-IDF, and one on the frozen encoder's vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from knowgraft.text.ngrams import NgramVocabulary, word_bags


@dataclass(frozen=True, eq=False)
class RidgeModel:
    weights: np.ndarray
    """(features, trained labels)"""
    mean: np.ndarray
    """The mean of the training examples' features. It stands in for them if training continues."""
    hashes: np.ndarray | None = None
    idf: np.ndarray | None = None

    @property
    def vocabulary(self) -> NgramVocabulary:
        assert self.hashes is not None and self.idf is not None
        return NgramVocabulary(self.hashes, self.idf)

    def tfidf(self, texts: list[str]) -> csr_array:
        return self.vocabulary.weigh(word_bags(texts))
