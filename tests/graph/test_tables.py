"""Graphs in tables as people keep them, and the advice that an ambiguous one gets."""

import re
import shlex

import openpyxl
import pytest

import knowgraft
from knowgraft import KnowgraftError

from helpers import entity, facts

EDGES = {("elm", "related_to", "tree"), ("tree", "related_to", "plant")}


def labels(graph):
    return dict(zip(graph.column("id"), graph.column("label"), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "from,to\nelm,tree\ntree,plant\n",
        "Source,Target,Type,Weight\nelm,tree,Directed,1\ntree,plant,Directed,2\n",
        "source;target;strength\nelm;tree;0,5\ntree;plant;2\n",
        "elm\ttree\ntree\tplant\n",
        "elm tree 3\ntree plant 1\n",
    ],
)
def test_edges_need_no_relation(write, content):
    assert facts(knowgraft.open_graph(write("a.txt", content))) == EDGES


def test_light_edges_are_left_out_of_a_list_with_no_header(write):
    graph = knowgraft.open_graph(write("a.csv", "elm,tree,0.9\ntree,plant,0.2\n"), min_weight=0.5)
    assert facts(graph) == {("elm", "related_to", "tree")}


def test_weights_are_never_relations(write):
    with pytest.raises(KnowgraftError, match="holds weights"):
        knowgraft.open_graph(write("a.csv", "from,to,w\na,b,0.5\n"), relation_column="w")


@pytest.mark.parametrize("content", ["elm,tree\noak,tree\nash,tree\n", "elm,tree,4\noak,tree,2\n"])
def test_the_advice_on_an_ambiguous_table_works(write, cli, content):
    path = write("a.csv", content)
    advice = re.findall(r"pass (--\w+-column 1 --\w+-column 2)", cli("graph", "info", path).err)
    for name, flags in zip(("edges", "terms"), advice, strict=True):
        assert (
            cli("graph", "build", path, "--out", path.parent / name, *shlex.split(flags)).status
            == 0
        )
    assert ("elm", "related_to", "tree") in facts(knowgraft.open_graph(path.parent / "edges"))
    assert labels(knowgraft.open_graph(path.parent / "terms"))["elm"] == "tree"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Code,Description\nA1,Flat tyre\nA2,Worn brake\n",
            {"A1": "Flat tyre", "A2": "Worn brake"},
        ),
        ("id,description\ncat,It purrs\ndog,It barks\n", {"cat": "cat", "dog": "dog"}),
        ("id,Name (DE),Name (EN)\nA1,Katze,cat\n", {"A1": "cat"}),
        ("id,fr,en\nA1,chat,cat\nA2,chien,dog\n", {"A1": "cat", "A2": "dog"}),
        ("id,name,name_de\nA1,cat,Katze\n", {"A1": "cat"}),
        (
            "<http://a.example/1>,cat,7a\n<http://a.example/2>,dog,8\n",
            {"http://a.example/1": "cat", "http://a.example/2": "dog"},
        ),
        ("- claw hammer\n- saw\n", {"claw hammer": "claw hammer", "saw": "saw"}),
        ("id,name\nA1,cat\n\ufeffID,Name\nA2,dog\n", {"A1": "cat", "A2": "dog"}),
    ],
)
def test_where_names_come_from(write, content, expected):
    assert labels(knowgraft.open_graph(write("a.csv", content))) == expected


def test_the_language_chooses_among_columns(write, notes):
    path = write("a.csv", "id,name,name_de,synonyms_de,synonyms_fr\nA1,cat,Katze,Mieze,minou\n")
    cat = entity(knowgraft.open_graph(path, language="de-AT"), "A1")
    assert (cat.label, cat.aliases) == ("Katze", ["Mieze"])
    assert "not used: name, synonyms_fr" in notes.text


def test_parents_may_be_listed_with_commas_though_a_name_has_one():
    rows = [
        ("A", "saw, small", ""),
        ("B", "gift", ""),
        ("C", "fretsaw", "A, B"),
        ("D", "toy saw", "saw, small"),
    ]
    graph = knowgraft.open_graph(
        [dict(zip(("id", "name", "parents"), r, strict=True)) for r in rows]
    )
    assert facts(graph) == {("C", "is_a", "A"), ("C", "is_a", "B"), ("D", "is_a", "A")}


def test_placeholders_are_no_synonyms_but_a_lone_na_is(write):
    path = write("a.csv", "name,synonyms,abbreviation\nNamibia,n/a,NA\nChad,NULL,-\nPeru,NULL,\n")
    assert knowgraft.open_graph(path).column("aliases") == [[], ["NA"], []]


@pytest.mark.parametrize(("synonym", "sharing"), [("Included", 1), ("NOS", 6), ("see note", 51)])
def test_junk_synonyms_do_not_link(synonym, sharing):
    rows = [{"name": f"rash {number}", "synonyms": synonym} for number in range(sharing)]
    graph = knowgraft.open_graph(rows)
    assert not knowgraft.link(f"It is {synonym}.", graph)
    assert graph.about.left_out == {"junk synonyms": sharing}


@pytest.mark.parametrize(("synonym", "sharing"), [("NOS", 3), ("rash 0", 60)])
def test_real_names_may_be_shared(synonym, sharing):
    rows = [{"name": f"rash {number}", "synonyms": synonym} for number in range(sharing)]
    assert knowgraft.open_graph(rows)["rash 1"].aliases == [synonym]


class TestNumberedIds:
    @pytest.fixture
    def shop(self, write):
        write("shop/cities.csv", "id,name\n1,Oslo\n2,Bergen\n")
        return write("shop/firms.csv", "firm_id,name\n1,Acme\n2,Bolt\n").parent

    def test_tables_that_count_from_one_stay_apart(self, shop, write):
        write("shop/sites.csv", "firm_id,relation,city_id\n1,based_in,2\n2,based_in,1\n")
        graph = knowgraft.open_graph(shop)
        assert facts(graph) == {("firm:1", "based_in", "city:2"), ("firm:2", "based_in", "city:1")}
        assert (len(graph), labels(graph)["city:2"]) == (4, "Bergen")
        assert "--no-separate-ids" in graph.about.warnings[0]

    def test_they_merge_when_asked_to(self, shop):
        assert len(knowgraft.open_graph(shop, separate_ids=False)) == 2

    def test_edges_must_say_whose_ids_they_hold(self, shop, write):
        write("shop/sites.csv", "source,relation,target\n1,based_in,2\n")
        with pytest.raises(KnowgraftError, match="which table their ids come from"):
            knowgraft.open_graph(shop)

    def test_roles_share_their_numbers(self, write):
        path = write("a.csv", "employee_id,relation,manager_id\n1,reports_to,2\n2,reports_to,3\n")
        assert len(knowgraft.open_graph(path)) == 3


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for place, value in {
        "C2": "Tools",
        "C3": "category",
        "D3": "name",
        "C4": "saw",
        "D4": "fretsaw",
        "D5": "hacksaw",
        "C6": "file",
        "D6": "rasp",
    }.items():
        book.active[place] = value
    book.active.merge_cells("C2:D2")
    book.active.merge_cells("C4:C5")
    book.save(tmp_path / "a.xlsx")
    found = {head: tail for head, _, tail in facts(knowgraft.open_graph(tmp_path / "a.xlsx"))}
    assert found == {"fretsaw": "category:saw", "hacksaw": "category:saw", "rasp": "category:file"}


@pytest.mark.parametrize("header", ["id,code,name,parent_code", "id,slug,name,parent"])
def test_parents_may_cite_another_column_than_the_ids(write, header):
    rows = "1,pl,Plant,\n2,tr,Tree,pl\n3,el,Elm,tr\n"
    graph = knowgraft.open_graph(write("a.csv", f"{header}\n{rows}"))
    assert labels(graph) == {"1": "Plant", "2": "Tree", "3": "Elm"}
    assert facts(graph) == {("2", "is_a", "1"), ("3", "is_a", "2")}


def test_parents_do_not_cite_positions(write):
    table = "sku,position,name,parent_id\nP7,1,Mug,2\nP8,2,Jug,1\nP9,3,Cup,1\n"
    assert knowgraft.open_graph(write("a.csv", table)).ancestors("P9") == ["1"]


@pytest.mark.parametrize("cuis", [("C1", "C2"), ("", "")])
def test_bioportals_table_has_its_classes_as_ids_and_no_node_for_thing(write, cuis):
    table = (
        "Class ID,Preferred Label,Synonyms,Definitions,Obsolete,CUI,Semantic Types,Parents\n"
        "http://e.org/1,Tree,,,false,{},,http://www.w3.org/2002/07/owl#Thing\n"
        "http://e.org/2,Elm,,,false,{},,http://e.org/1\n"
    )
    graph = knowgraft.open_graph(write("a.csv", table.format(*cuis)))
    assert graph.ancestors("http://e.org/2") == ["http://e.org/1"]
    found = knowgraft.link("The thing is an elm.", graph)
    assert [mention["id"] for mention in found] == ["http://e.org/2"]


@pytest.mark.parametrize("header", ["id\tnames\n", ""])
def test_a_column_of_names_may_list_several(write, header):
    path = write("a.tsv", f"{header}T1\tWych elm|Scots elm\nT2\tRed oak\nT3\tRowan|Mountain ash\n")
    graph = knowgraft.open_graph(path)
    assert labels(graph) == {"T1": "Wych elm", "T2": "Red oak", "T3": "Rowan"}
    assert graph.column("aliases") == [["Scots elm"], [], ["Mountain ash"]]
    assert knowgraft.open_graph(path, list_separator=";")["T1"].label == "Wych elm|Scots elm"


def test_a_title_with_a_spaced_bar_is_one_name(write):
    graph = knowgraft.open_graph(write("a.csv", "id,name\nP1,Mug | Blue\nP2,Jug | Red\n"))
    assert labels(graph) == {"P1": "Mug | Blue", "P2": "Jug | Red"}


def test_synonyms_may_be_headed_use_for_or_be_arrays_from_postgresql(write):
    table = (
        """id\tname\tUse for\n1\tElm\t{ulmus,"elm, \\"wych\\""}\n2\tOak\t{}\n3\tAsh\t{fraxinus}\n"""
    )
    graph = knowgraft.open_graph(write("a.tsv", table))
    assert graph.column("aliases") == [['elm, "wych"', "ulmus"], [], ["fraxinus"]]
