"""A list or a column of texts is read without the layouts, and gives what they would."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from knowgraft import KnowgraftError
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data

TEXTS = [" An oak ", "", None, float("nan"), " \n", '["a", "b"]', "007", "<e1>Ada</e1> wrote"]
PAIR = "<e1>Ada</e1> was born in <e2>London</e2>"
TASKS = "classification multilabel regression tagging typing relation qa choice multiresponse"


def outcome(data, options, **reading):
    """Return the examples with their rows, or the message of the error."""
    try:
        examples = open_data(data, options, labelled=False, **reading).examples
        return [(example, example.row, type(example.texts[0])) for example in examples]
    except KnowgraftError as error:
        return str(error)


@pytest.mark.parametrize("task", [None, *TASKS.split()])
def test_texts_give_the_same_examples_and_errors_as_through_the_layouts(task):
    options = DataOptions(task=task)
    for texts in (TEXTS, TEXTS[-1:], [PAIR], [None], ["a", 1], []):
        series = pd.Series(texts, index=range(5, 5 + len(texts)), dtype=object)
        for column in (texts, tuple(texts), np.array(texts), series):
            for keep in (False, True):
                through_layouts = outcome(iter(column), options, keep=keep)
                assert outcome(column, options, keep=keep) == through_layouts


def test_options_and_remembered_columns_still_apply():
    assert "unknown column 'body'" in outcome(["a"], DataOptions(id_column="body"))
    for remembered in ({"text_columns": ["1"]}, {"text_columns": ["body"]}, {"id_column": "1"}):
        options, texts = DataOptions(task="tagging"), ["An oak"]
        through_layouts = outcome(iter(texts), options, remembered=remembered)
        assert outcome(texts, options, remembered=remembered) == through_layouts


def test_texts_import_no_layout():
    program = """
import sys
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data

(example,) = open_data(["An oak"], DataOptions(task="tagging"), labelled=False).examples
assert "knowgraft.data.layouts" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
