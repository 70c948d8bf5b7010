"""Decisions overrule look-up, and similar terms gain from them."""

import knowgraft


def answered(terms, index, decisions, **options):
    found = knowgraft.lookup(terms, index, decisions=decisions, **options)
    return [answer["answer"] for answer in found]


def test_a_decided_term_has_its_answer_in_every_form(index):
    terms = ["Pneumonias", "zork blip", "Zork-Blips."]
    found = knowgraft.lookup(terms, index, decisions={"pneumonia": "X:05", "zork blip": "X:06"})
    assert [answer["answer"] for answer in found] == ["X:05", "X:06", "X:06"]
    assert {(answer["confidence"], answer["reason"]) for answer in found} == {(1, "decided")}
    assert [candidate["id"] for candidate in found[0]["candidates"][:2]] == ["X:05", "X:03"]


def test_similar_terms_gain_from_a_decision(index):
    terms = ["blips of zorkish", "zorkissh blip", "severe zorkish blip"]
    assert answered(terms, index, {"zorkish blip": "X:06"}) == ["X:06"] * 3
    assert "X:06" not in answered(terms, index, None)


def test_a_rejected_term_and_its_near_variants_have_no_answer(index):
    terms = ["kidney stones", "stone of the kidney", "renal calculus"]
    assert answered(terms, index, {"kidney stone": None}) == [None, None, "X:05"]


def test_another_case_that_is_another_word_gains_nothing(index):
    assert answered(["ALL", "all"], index, {"ALL": "X:06"}) == ["X:06", None]


def test_a_decision_outside_the_chosen_branch_gives_no_answer(index):
    assert answered(["pneumonia"], index, {"pneumonia": "X:06"}, under="X:03") == [None]


def test_a_denial_of_a_decided_term_stays_negated(index, tmp_path):
    path = tmp_path / "answers.csv"
    knowgraft.lookup("no pneumonia", index).save(path)
    path.write_text(path.read_text().replace("pneumonia,X:03", "pneumonia,X:06"))
    for decisions in (path, {"pneumonia": "X:06"}, {"no pneumonia": "X:06"}):
        (found,) = knowgraft.lookup("no pneumonia", index, decisions=decisions)
        assert (found["answer"], found["reason"], found["negated"]) == ("X:06", "decided", True)
    (mention,) = knowgraft.link("She has no pneumonia.", index.graph, decisions=path)
    assert (mention["text"], mention["id"], mention["negated"]) == ("pneumonia", "X:06", True)


def test_the_corrected_output_is_a_table_of_decisions(index, tmp_path):
    path, terms = tmp_path / "answers.csv", ["pneumonia", "kidney stone"]
    knowgraft.lookup(terms, index).save(path)
    path.write_text(path.read_text().replace("pneumonia,X:03", "pneumonia,X:06"))
    assert answered(terms, index, path) == ["X:06", "X:05"]
