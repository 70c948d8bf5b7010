"""Tables of decisions are read as people save them, merged, and checked against the graph."""

import pickle

import pandas as pd
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.graph.decisions import MODEL_LABELLED, read_decisions, read_decisions_by_graph

NAMES = ["fever", "tumour", "glass", "glasses", "Pax6", "PAX6", "ultrasound", "belly"]
OBO = "".join(f"[Term]\nid: X:{n}\nname: {name}\n\n" for n, name in enumerate(NAMES, 1))
OBO += "[Term]\nid: X:90\nname: pyrexia\nis_obsolete: true\nreplaced_by: X:1\n"
SHEET = "phrase,count,proposed,name,alternatives,examples,decision,decided_by\n"


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    source = tmp_path_factory.mktemp("decisions") / "signs.obo"
    source.write_text("format-version: 1.2\n\n" + OBO)
    return knowgraft.open_graph(source)


def decided(given, graph):
    return {one.phrase: one.id for one in read_decisions(given, graph)}


def written(folder, text, name="decisions.csv"):
    (folder / name).write_text(text)
    return folder / name


def test_a_sheet_takes_ids_yes_no_and_blanks(graph, tmp_path):
    rows = "hot,3,X:1,,,,Yes,\nlump,2,X:1,,,,X:2 tumour,\nthing,2,X:3,,,,no,\nopen,1,X:4,,,,,\n"
    rows += "'=tum,1,,,,,belly (X:8),\nwarm,1,,,,,X:90,\n"
    expected = {"hot": "X:1", "lump": "X:2", "thing": None, "=tum": "X:8", "warm": "X:1"}
    assert decided(written(tmp_path, SHEET + rows), graph) == expected


@pytest.mark.parametrize(
    "text",
    [
        "hot,X:1\nlump,X:2\n",
        "X:1\thot\nX:2\tlump\n",
        "concept_id,title\nX:1,hot\nX:2,lump\n",
        "Begriff;Kennung\nhot;X:1\nlump;X:2\n",
        "id,text,answer,label\n1,hot,X:1,tumour\n2,lump,X:2,fever\n3,odd,,\n",
        '{"term": "hot", "id": "X:1"}\n{"term": "lump", "id": "X:2"}\n',
    ],
)
def test_any_table_of_terms_and_ids_is_read(graph, tmp_path, text):
    assert decided(written(tmp_path, text, "terms.txt"), graph) == {"hot": "X:1", "lump": "X:2"}


def test_tables_in_memory_are_read(graph):
    expected = {"hot": "X:1", "thing": None}
    rows = [{"phrase": "hot", "decision": "X:1"}, {"phrase": "thing", "decision": "no"}]
    read = read_decisions(expected, graph)
    copies = [read.rows(), pickle.loads(pickle.dumps(read)), [read, {}]]
    for given in [expected, list(expected.items()), rows, pd.DataFrame(rows), *copies]:
        assert decided(given, graph) == expected
    assert decided(None, graph) == decided([], graph) == {}


def test_later_tables_win_but_a_model_never_beats_a_person(graph):
    by_model = [{"phrase": "Lumps", "decision": "X:3", "decided_by": f"{MODEL_LABELLED}: tiny"}]
    assert decided([{"lump": "X:1"}, {"lumps": "X:2"}], graph) == {"lumps": "X:2"}
    assert decided([{"lump": "X:2"}, by_model], graph) == {"lump": "X:2"}
    assert decided([by_model, {"lump": "X:2"}], graph) == {"lump": "X:2"}
    assert decided([{"phrase": "lumps", "decision": "no"}, *by_model], graph) == {"lumps": None}


def test_every_problem_is_named_with_its_row(graph, tmp_path):
    path = written(tmp_path, "term,id\nhot,X:1\nlump,X:77\nHot,X:2\nodd,yes\n")
    with pytest.raises(KnowgraftError) as raised:
        read_decisions(path, graph)
    unknown, no_proposal, conflict = str(raised.value).splitlines()
    assert "line 3" in unknown and "X:77" in unknown and "line 5" in no_proposal
    assert "line 4" in conflict and "line 2" in conflict


def test_an_unknown_id_in_the_first_row_is_no_header(graph, tmp_path):
    with pytest.raises(KnowgraftError, match=r"line 1: .*X:77"):
        read_decisions(written(tmp_path, "lump,X:77\nhot,X:1\n"), graph)


@pytest.mark.parametrize(
    ("phrase", "other", "is_covered"),
    [
        ("tummy ache", "Tummy-Aches", True),
        ("tummy", "TUMMY", True),
        ("FEVER", "fevers", True),
        ("vomit", "vomiting", True),
        ("rat", "rate", False),
        ("COPD", "copd", True),
        ("CT", "CTs", True),
        ("us", "Us", True),
        ("US", "us", False),
        ("us", "US", False),
        ("all", "ALL", False),
        ("CARE", "care", False),
        ("Mg", "mg", False),
        ("Pax6", "PAX6", False),
        ("glass", "glasses", False),
    ],
)
def test_a_decision_covers_inflections_and_cases_that_name_the_same(
    graph, phrase, other, is_covered
):
    assert (other in read_decisions({phrase: "X:7"}, graph)) is is_covered


def test_a_capital_tells_a_name_from_a_word_among_proper_names():
    places = "Reading Paris London Boston Berlin Madrid Rome Texas Ohio Egypt".split()
    graph = knowgraft.open_graph([{"id": f"G{n}", "name": one} for n, one in enumerate(places)])
    decisions = read_decisions({"Reading": "G0", "reading": None, "paris": "G1"}, graph)
    found = [decisions.find(text).id for text in ("Reading", "READING", "reading", "Paris")]
    assert found == ["G0", "G0", None, "G1"]


def test_two_inflections_in_one_table_each_keep_their_decision(graph):
    decisions = read_decisions({"spectacle": None, "spectacles": "X:4"}, graph)
    assert [decisions.find(text).id for text in ("Spectacle", "Spectacles")] == [None, "X:4"]


def test_an_id_holds_in_its_own_graph_and_no_in_all(graph):
    other = knowgraft.open_graph([{"id": "Y1", "name": "heat"}, {"id": "Y2", "name": "cold"}])
    given = [("hot", "X:1"), ("hot", "Y1"), ("thing", None)]
    found = [[one.id for one in each] for each in read_decisions_by_graph(given, [graph, other])]
    assert found == [["X:1", None], ["Y1", None]]
