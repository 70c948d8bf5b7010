"""The linear models: ridge regression on TF-IDF or on vectors, and logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from knowgraft.mapping.node_vectors import Whitening
from knowgraft.text.ngrams import NgramVocabulary, word_bags


@dataclass(frozen=True, eq=False)
class RidgeModel:
    weights: np.ndarray | csr_array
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

    def scores(self, features: np.ndarray | csr_array) -> np.ndarray:
        return dense(features @ self.weights)


@dataclass(frozen=True, eq=False)
class LogisticModel:
    """Multinomial logistic regression on the frozen encoder's vectors, which it whitens."""

    weights: np.ndarray
    """(features, trained labels), scaled so that a score is about a cosine."""
    centre: np.ndarray
    whitening: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        return Whitening(self.centre, self.whitening)(features) @ self.weights


def dense(matrix: np.ndarray | csr_array) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
