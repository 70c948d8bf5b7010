"""Matching in arrays agrees with a plain search through every spelling of every span."""

import itertools
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import knowgraft
from knowgraft.graph.store import LOOSE
from knowgraft.linking import bloom, matcher, memo
from knowgraft.linking.word_forms import forms
from knowgraft.text.lemmas import is_dictionary_word, lemmatized
from knowgraft.text.normalising import fold
from knowgraft.text.tokens import tokenize

NOUNS = "net nets nail mouse mice tumor tumour city cities ice cream icecream mail email HN".split()
STOP_WORDS = ["the", "of", "e"]
MOST_WORDS = 5


def random_graph(seed):
    chance = random.Random(seed)
    phrases = [" ".join(chance.choices(NOUNS + STOP_WORDS, k=1 + n % 3)) for n in range(120)]
    rows = [
        {"id": f"n{n}", "name": name, "synonyms": other, "prior": chance.randrange(1, 4)}
        for n, (name, other) in enumerate(zip(phrases[::2], phrases[1::2], strict=True))
    ]
    return knowgraft.open_graph(rows)


def random_texts(seed, count, between=(" ", " ", " ", "  ", "-", ", ")):
    chance = random.Random(seed)
    words = [*NOUNS, *STOP_WORDS, "Nets", "Ice", "hn", "other"]
    return [
        "".join(chance.choice(words) + chance.choice(between) for _ in range(chance.randrange(9)))
        for _ in range(count)
    ]


def spellings(words, graph):
    """Each key that the words may spell, with its weight and whether it is a guess."""
    options = [forms(word[1], graph.about, ["en"], word[1] in [*STOP_WORDS, ","]) for word in words]
    gaps = [(" ", "") if word[2] else (" ",) for word in words[:-1]]
    for chosen, between in itertools.product(itertools.product(*options), itertools.product(*gaps)):
        pieces = [form.text + gap for form, gap in zip(chosen, [*between, ""], strict=True)]
        is_guess = "" in between or any(form.loose for form in chosen)
        yield "".join(pieces), np.prod([form.weight for form in chosen]), is_guess


def goes_on(words, graph):
    """After the first word, each must be a whole word of some key that the others begin."""
    keys = [key + " " for key in graph.keys]
    beginnings = (text + " " for text, *_ in spellings(words, graph))
    return len(words) == 1 or any(key.startswith(in_text) for in_text in beginnings for key in keys)


def plain_matches(text, graph, most):
    words = [match for match in tokenize(text) if match[1]]
    for first in range(len(words)):
        for last in range(first, min(first + MOST_WORDS, len(words))):
            span, found = words[first : last + 1], ({}, {})
            if not goes_on(span, graph):
                break
            has_content = any(word[1] not in [*STOP_WORDS, ","] for word in span)
            for key, share, is_guess in spellings(span, graph) if has_content else ():
                for entity, weight, flags in graph.postings(key):
                    in_text = found[bool(is_guess or flags & LOOSE)]
                    in_text[entity] = max(in_text.get(entity, 0), weight * share)
            if weights := found[0] or found[1]:
                best = sorted(weights, key=lambda entity: (-weights[entity], entity))[:most]
                priors = [weights[entity] / sum(map(weights.get, best)) for entity in best]
                yield span[0].start(1), span[-1].end(1), tuple(best), pytest.approx(priors)


def without_overlaps(matches):
    kept = []
    for match in sorted(matches, key=lambda match: (match[0], -match[1])):
        if not kept or match[0] >= kept[-1][1]:
            kept.append(match)
    return kept


@pytest.mark.parametrize(("seed", "most"), [(0, None), (1, 2), (2, 8)])
def test_batches_of_any_size_give_what_a_plain_search_gives(seed, most, monkeypatch):
    monkeypatch.setattr(matcher, "_CHARACTERS_AT_ONCE", 500)
    graph, texts = random_graph(seed), random_texts(seed, 120)
    finder = matcher.Matcher(graph, knowgraft.LinkOptions(most))
    expected = [list(plain_matches(text, graph, most)) for text in texts]
    assert sum(" " in t[m[0] : m[1]] for t, in_text in zip(texts, expected) for m in in_text) > 20  # noqa: B905
    assert [finder.find([text], overlapping=True).by_text()[0] for text in texts[:20]] == expected[
        :20
    ]
    assert finder.find(texts, overlapping=True).by_text() == expected
    assert finder.find(texts).by_text() == [without_overlaps(in_text) for in_text in expected]


def test_a_batch_is_linked_as_its_texts_are_one_by_one():
    linker = knowgraft.Linker(random_graph(3))
    texts = random_texts(3, 150, (" ", " ", " ", " and ", "/", " (NN) ", " (HN) "))
    texts += [text.upper() for text in texts[:20]]
    outer = [linker(text) for text in texts]
    assert linker.link_many(texts).by_text() == outer

    expected = []
    for text, in_text in zip(texts, outer, strict=True):
        phrases = [m for m in in_text if not text[m.start : m.end].isalpha()]
        (every,) = matcher.Matcher(linker.graph, linker.options).find([text], True).by_text()
        lost = [m for m in every if m[:2] not in [kept[:2] for kept in in_text]]
        inside = [m for m in lost if any(p.start <= m.start < p.end for p in phrases)]
        assert linker.nested(text, in_text) == inside
        expected.append(inside + in_text)
    assert linker.link_nested(texts).by_text() == expected != outer
    assert linker.link_nested([]).by_text() == []


CHINESE, THAI = "慢性阻塞性肺疾病伴有急性下呼吸道感染者", "โรคติดเชื้อทางเดินหายใจส่วนบน"


@pytest.mark.parametrize(
    ("language", "name", "text"),
    [
        ("zh", CHINESE, CHINESE),
        ("th", THAI, THAI),
        # Both the dictionary and a rule lead from "tumours" to "tumour".
        ("en", " ".join(["tumour"] * 18), " ".join(["tumours"] * 18)),
    ],
    ids=["zh", "th", "en"],
)
def test_memory_does_not_double_with_each_word_of_a_name(language, name, text):
    linker = knowgraft.Linker(knowgraft.open_graph([{"id": "A", "name": name}], language=language))
    linker(text[:7])  # this loads the dictionary
    tracemalloc.start()
    try:
        mentions = linker(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [(mention.start, mention.end) for mention in mentions] == [(0, len(text))]
    assert peak < 2_000_000


def test_threads_share_a_linker_that_keeps_forgetting(monkeypatch):
    graph, texts = random_graph(4), random_texts(4, 100)
    expected = knowgraft.Linker(graph).link_many(texts).by_text()
    monkeypatch.setattr(memo, "_MOST_REMEMBERED", 300)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(knowgraft.Linker(graph), texts)) == expected


@pytest.mark.parametrize("can_write", [True, False])
def test_the_bloom_filter_is_kept_in_the_cache_if_that_can_be_written(
    can_write, tmp_path, monkeypatch
):
    graph, texts = random_graph(5), random_texts(5, 50)
    expected = knowgraft.Linker(graph).link_many(texts).by_text()
    monkeypatch.setattr(bloom, "_FEWEST_STORED", 1)
    (tmp_path / "file").touch()
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path / ("cache" if can_write else "file/cache")))
    for _ in range(2):
        assert knowgraft.Linker(graph).link_many(texts).by_text() == expected
        assert len(list(tmp_path.glob("cache/tables/sieve-*"))) == can_write


def test_the_stored_dictionary_answers_as_simplemma_does():
    import simplemma

    for word in [*NOUNS, "Leaves", "xyzzies", "don't", "cafe\u0301s", "42", "a\tb"]:
        assert lemmatized(word, "en") == fold(simplemma.lemmatize(word, "en"))
        assert is_dictionary_word(word, "en") == simplemma.is_known(word, "en")
    assert lemmatized("word", "xx") is lemmatized("word", "../en") is None
