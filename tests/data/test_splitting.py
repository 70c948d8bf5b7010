from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from knowgraft import Example
from knowgraft.data import splitting
from knowgraft.network.training import recipes, splits

import toy


def label_of(example):
    return example.label


def test_a_split_keeps_the_share_of_each_class_and_never_takes_a_whole_one():
    labels = ["a"] * 150 + ["b"] * 49 + ["c"]
    examples = [Example(n, (f"text {n}",), label) for n, label in enumerate(labels)]
    _, dev = splitting.hold_out(examples, 20, label_of, seed=0)
    assert Counter(map(label_of, dev)) == {"a": 15, "b": 5}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.sampled_from([None, None, *"pqrstu"]), st.booleans()),
        min_size=5,
    ),
    st.integers(0, 9),
)
def test_duplicates_and_groups_stay_together(rows, seed):
    examples = [
        Example(n, (f" Text {t}" if n % 2 else f"text  {t}",), y, group=g)
        for n, (t, g, y) in enumerate(rows)
    ]
    halves = [
        [e.id for e in side]
        for side in splitting.hold_out(examples, len(rows) // 3, label_of, seed)
    ]
    for parts in (halves, splitting.folds(examples, 3, label_of, seed)):
        assert sorted(n for part in parts for n in part) == list(range(len(rows)))
        for column in (0, 1):
            values = [{rows[n][column] for n in part} - {None} for part in parts]
            assert sum(map(len, values)) == len(set().union(*values))


def test_the_questions_of_a_passage_stay_together_and_max_examples_leaves_dev_apart():
    rows = [row | {"question": f"q{n}"} for row in toy.task_rows("qa", 50) for n in range(4)]
    chosen = recipes.resolve(None, {"max_examples": 30})
    split = splits.make_split(*splits.read_task(rows, chosen.data), None, chosen)
    assert (len(split.data.examples), len(split.dev)) == (30, 20)
    assert not {e.texts[1] for e in split.dev} & {e.texts[1] for e in split.data.examples}
