"""The scikit-learn classifier."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

from knowgraft import KnowgraftError, open_graph
from knowgraft.integrations.sklearn import KnowgraftClassifier

import helpdesk

X = [row["text"] for row in helpdesk.tickets()]
Y = [row["label"] for row in helpdesk.tickets()]


@pytest.fixture
def classifier(encoder):
    return KnowgraftClassifier(encoder=encoder, fast=True)


def test_it_is_cross_validated_by_its_probabilities(classifier):
    assert is_classifier(classifier)
    assert cross_val_score(classifier, X, Y, cv=2, scoring="roc_auc_ovr").min() > 0.8


def test_a_grid_search_tunes_it_in_a_pipeline(classifier):
    steps = Pipeline([("body", FunctionTransformer(pd.DataFrame.squeeze)), ("code", classifier)])
    grid = {"code__graphs": [None, helpdesk.taxonomy()], "code__random_state": np.arange(1)}
    frame = pd.DataFrame({"body": X}, index=range(100, 100 + len(X)))
    search = GridSearchCV(steps, grid, cv=2, error_score="raise").fit(frame, pd.Series(Y))
    assert search.best_score_ > 0.7 and search.score(frame, Y) > 0.9


def test_classes_keep_their_type_and_order(classifier):
    y = np.array([{"11": 2, "12": 10, "21": -1, "22": 100}[label] for label in Y])
    fitted = clone(classifier).fit(X, y)
    assert fitted.classes_.tolist() == [-1, 2, 10, 100]
    shares = pickle.loads(pickle.dumps(fitted)).predict_proba(X)
    np.testing.assert_allclose(shares.sum(1), 1)
    assert fitted.classes_[shares.argmax(1)].tolist() == fitted.predict(X).tolist() == y.tolist()
    with pytest.raises(NotFittedError):
        classifier.predict(X)


def test_nodes_without_examples_are_classes_too(classifier):
    names = {id: name for id, name, *_ in helpdesk.NODES}
    classifier.set_params(graphs=helpdesk.taxonomy(), labels="leaves")
    classifier.fit(X, [names[label] for label in Y])
    assert set(classifier.classes_) == {"31", *(names[label] for label in Y)}
    assert classifier.predict(["late parcel today"]).tolist() == ["late parcel"]
    assert classifier.fit(X, [*map(int, Y)]).classes_.tolist() == [11, 12, 21, 22, 31]


def test_several_labels_are_a_matrix(classifier):
    rows = helpdesk.tagged_tickets()
    texts, y = (
        [r["text"] for r in rows],
        MultiLabelBinarizer().fit_transform(r["labels"] for r in rows),
    )
    y = np.column_stack([np.zeros(len(y), int), y])
    assert classifier.fit(texts, y).score(texts, y) > 0.8
    assert classifier.predict_proba(texts).shape == y.shape


def test_numbers_in_place_of_texts_are_refused(classifier):
    with pytest.raises(KnowgraftError, match="no vectorizer"):
        classifier.fit(np.ones((len(Y), 2)), Y)


def test_a_frame_with_other_columns_is_refused(classifier):
    frame = pd.DataFrame({"subject": X, "body": X[::-1]})
    classifier.fit(frame, Y)
    assert (classifier.feature_names_in_.tolist(), classifier.n_features_in_) == ([*frame], 2)
    with pytest.raises(ValueError, match="same order"):
        classifier.predict(frame[["body", "subject"]])
    assert classifier.predict(frame.to_numpy()).tolist() == classifier.predict(frame).tolist()
    assert not hasattr(classifier.fit(X, Y), "feature_names_in_")


def test_a_pickle_needs_no_other_file(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / "gone" / "cache"))
    own = str(shutil.copytree(encoder, tmp_path / "gone" / "encoder"))
    graph = open_graph(helpdesk.taxonomy())
    fitted = KnowgraftClassifier([graph], encoder=own, labels="leaves", fast=True).fit(X, Y)
    expected, stored = fitted.predict_proba(X), pickle.dumps(fitted)
    shutil.rmtree(tmp_path / "gone")
    copy = pickle.loads(pickle.dumps(pickle.loads(stored)))
    np.testing.assert_allclose(copy.predict_proba(X), expected, atol=1e-6)
    assert list(clone(copy).graphs[0]) == list(graph)
