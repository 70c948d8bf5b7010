"""Words, lemmas and stems."""

import pytest

from knowgraft.text.analyzer import Analyzer


@pytest.mark.parametrize("tag", ["pt", "PT", "pt-BR", "pt_BR"])
def test_a_language_tag_may_have_a_region_and_any_case(tag):
    analyzer = Analyzer(tag)
    assert analyzer.language == "pt"
    assert analyzer.is_stop_word("Uma") and analyzer.lemma("casas") == analyzer.lemma("casa")


def test_an_unknown_language_only_loses_case_and_accents():
    analyzer = Analyzer("zz")
    assert [analyzer.stem(word) for word in analyzer.words("The Cafés")] == ["the", "cafes"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Cancer of the Lung", "cancer lung"),
        ("CANCER OF THE LUNG", "cancer lung"),
        ("AT hook", "at hook"),
        ("her2", "her 2"),
        ("vitamin a", "vitamin a"),
        ("Be cell", "be cell"),
        ("TNFα", "tnf alpha"),
        ("C++ (language)", "c + + language"),
        ("the", "the"),
    ],
)
def test_fillers_and_signs_go_unless_they_tell_names_apart(name, words):
    assert Analyzer().words(name) == words.split()


@pytest.mark.parametrize("stemmer", ["inflectional", "derivational"])
@pytest.mark.parametrize(
    "forms", ["gas gases", "stenosis stenoses", "septum septa", "odor odour odours", "12 xii XII"]
)
def test_the_forms_of_a_word_share_a_stem(stemmer, forms):
    assert len(set(map(Analyzer("en", stemmer).stem, forms.split()))) == 1


def test_only_the_derivational_stemmer_joins_derived_words():
    for stemmer, stems in ("inflectional", 2), ("derivational", 1):
        assert len(set(map(Analyzer("en", stemmer).stem, ["patella", "patellar"]))) == stems


@pytest.mark.parametrize(
    ("language", "stemmer", "stems"),
    [
        ("en", "inflectional", "disease tumours xii stenosis|diseas tumor 12 steno"),
        ("en", "inflectional", "teeth nevi generalised left|tooth nevus generaliz left"),
        ("en", "suffix", "diseases tumours xii iv pelvis|disea tumor xii 4 pelviz"),
        ("en", "dictionary", "Teeth tumours WDs A iv|tooth tumour WDs A iv"),
        ("en_US", "suffix", "tumours|tumours"),
        ("en_US", "dictionary", "Teeth|teeth"),
    ],
)
def test_the_stems_whose_hashes_are_stored_do_not_change(language, stemmer, stems):
    words, expected = (part.split() for part in stems.split("|"))
    assert list(map(Analyzer(language, stemmer).stem, words)) == expected
