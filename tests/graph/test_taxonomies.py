"""Classifications and taxonomies in the shapes in which they are published. All are invented."""

import json
import random
import re
import shlex

import openpyxl
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft.graph.formats.code_hierarchy import implied_parents
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.reading import read_parts

from helpers import entity, facts

TREE = {
    "Tools": None,
    "Saws": "Tools",
    "Fret saw": "Saws",
    "Bow saw": "Saws",
    "Files": "Tools",
    "Rasp": "Files",
    "Paint": None,
    "Primers": "Paint",
    "Zinc primer": "Primers",
}
CODES = dict(zip(TREE, "01 01.1 01.11 01.12 01.2 01.21 02 02.1 02.11".split(), strict=True))


def path_of(name, tree=TREE):
    return [*path_of(tree[name], tree), name] if name else []


PATHS = [*map(path_of, TREE)]
LEAVES = [path for path in PATHS if len(path) == 3]


def lines(rows, header=None, separator=","):
    rows = [row if isinstance(row, str) else separator.join(map(str, row)) for row in rows]
    return "\n".join([header, *rows] if header else rows) + "\n"


def padded(path, width=3):
    return [*path, *[""] * (width - len(path))]


def nest(record, parent=None, tree=TREE):
    return [record(name, nest(record, name, tree)) for name in tree if tree[name] == parent]


def keyed(parent=None):
    below = {name: keyed(name) for name in TREE if TREE[name] == parent}
    return below if any(below.values()) else list(below)


def coded(header, codes, separator=","):
    return lines(zip(codes.split(), TREE, strict=True), header, separator)


@pytest.fixture
def read(write):
    """Return each linkable entity's label by its id, and each label's parent."""

    def read(content, name="a.txt", **options):
        path = write(name, content if isinstance(content, str) else json.dumps(content))
        builder = read_parts("a", [Source(path)], GraphOptions(**options))
        relations, labels = list(builder.relation_numbers), builder.labels
        names = {
            id: labels[number]
            for id, number in builder.numbers.items()
            if number not in builder.unlinkable and id not in builder.dropped
        }
        parents = dict.fromkeys(names.values())
        for head, kind, tail in builder.triple_rows().tolist():
            if relations[kind] == "is_a":
                assert parents[labels[head]] in (None, labels[tail])
                parents[labels[head]] = labels[tail]
            elif relations[kind] == "narrower":
                parents[labels[tail]] = labels[head]
        return names, parents

    return read


WITHOUT_IDS = {
    "paths": lines(PATHS, "# Version: 3", " > "),
    "paths of leaves": lines(LEAVES, None, " > "),
    "paths under a heading": lines(PATHS, "Category", " > "),
    "paths with slashes": lines(["/" + "/".join(path) for path in PATHS]),
    "paths with colons": lines(PATHS, None, "::"),
    "levels": lines(LEAVES, "Level 1,Level 2,Level 3"),
    "levels in German": lines(LEAVES, "Ebene 1;Ebene 2;Ebene 3", ";"),
    "levels in Finnish": lines(LEAVES, "Taso1;Taso2;Taso3", ";"),
    "levels with any header": lines([*LEAVES, ["Paint", "Primers", ""]], "Bereich,Feld,Thema"),
    "levels with no header": lines(LEAVES),
    "subcategories": lines(LEAVES, "Category,Subcategory,Item"),
    "subcategories in French": lines(LEAVES, "Famille;Sous-famille;Article", ";"),
    "levels above a name": lines(LEAVES, "L1,L2,Name"),
    "ragged levels": lines(map(padded, PATHS), "Tier 1,Tier 2,Tier 3"),
    "ragged levels with no header": lines(map(padded, PATHS)),
    "blank repeats": "Level 1,Level 2,Level 3\nTools,Saws,Fret saw\n,,Bow saw\n,Files,Rasp\n"
    "Paint,Primers,Zinc primer\n",
    "staircase": lines([padded([""] * (len(p) - 1) + p[-1:]) for p in PATHS]),
    "outline": lines(["  " * (len(path) - 1) + path[-1] for path in PATHS]),
    "outline with tabs": lines(["\t" * (len(path) - 1) + path[-1] for path in PATHS]),
    "outline with bullets": lines(["    " * (len(path) - 1) + f"- {path[-1]}" for path in PATHS]),
    "children": nest(lambda name, below: {"name": name, "children": below}),
    "children in Spanish": nest(lambda name, below: {"nombre": name, "hijos": below}),
    "children as texts": nest(
        lambda name, below: {"title": name, "subcategories": below} if below else name
    ),
    "nodes": {"nodes": nest(lambda name, below: {"text": name, "nodes": below})},
    "a key for each level": [
        {"sector": top, "trades": [{"trade": t, "items": keyed(t)} for t in keyed(top)]}
        for top in keyed()
    ],
    "levels before a note": lines(
        [[*path, f"Ask {path[-1]}"] for path in LEAVES], "Category,Subcategory,Fault,Note"
    ),
    "levels from right to left": lines([p[::-1] for p in LEAVES], "Level 3,Level 2,Level 1"),
    "a parent in another case": lines(PATHS, None, " > ").replace("Tools > Files", "TOOLS > Files"),
    "short rows": lines(PATHS, None, "\t"),
    "named levels": lines(LEAVES, "Family,Genus,Species"),
    "outline with dashes": lines(f"{'-' * (len(path) - 1)} {path[-1]}".strip() for path in PATHS),
    "outline with branches": lines(["", "├── ", "│   └── "][len(p) - 1] + p[-1] for p in PATHS),
    "depths": lines([(len(path), path[-1]) for path in PATHS], "Level,Name"),
    "names as keys": keyed(),
    "a column of children": lines(
        [(name, "|".join(n for n in TREE if TREE[n] == name)) for name in TREE],
        "Term,Narrower terms",
    ),
    "a thesaurus": lines([(name, TREE[name] or "") for name in TREE], "Begriff;Oberbegriff", ";"),
}
WITH_IDS = {
    "codes before paths": lines([f"{CODES[p[-1]]} - {' > '.join(p)}" for p in PATHS]),
    "codes before names": lines([f"{code:8}{name}" for name, code in CODES.items()]),
    "one space": lines([f"{code} {name}" for name, code in CODES.items()], "Code Title"),
    "an outline with codes": lines([f"{'  ' * len(p)}{CODES[p[-1]]} {p[-1]}" for p in PATHS]),
    "fixed columns": lines(
        [f"{n:05} {CODES[name]:7} {n % 2} {name[:8]:8} {name}" for n, name in enumerate(TREE, 1)]
    ),
    "a column of paths": lines([(CODES[p[-1]], " > ".join(p)) for p in PATHS], "ref,category"),
    "paths beside names": lines(
        [(CODES[p[-1]], p[-1], " > ".join(p)) for p in PATHS], "id,name,breadcrumb"
    ),
    "ids before levels": lines([[CODES[p[-1]], *padded(p)] for p in PATHS]),
    "parents and tiers": lines(
        [[CODES[p[-1]], CODES.get(TREE[p[-1]], ""), p[-1], *padded(p)] for p in PATHS],
        "Ids,,,Topics,,\nUnique ID,Parent,Name,Tier 1,Tier 2,Tier 3",
    ),
    "a code for each level": lines(
        [[cell for name in path for cell in (CODES[name], name)] for path in LEAVES],
        "Segment,Segment Title,Family,Family Title,Class,Class Title",
    ),
    "a code after each level": lines(
        [[cell for name in path for cell in (name, CODES[name])] for path in LEAVES],
        "major_label,major,minor_label,minor,description,unit",
    ),
    "codes in a column for each level": lines(
        [[*padded([""] * (len(p) - 1) + [CODES[p[-1]]]), p[-1]] for p in PATHS],
        "Division,Group,Class,Description",
    ),
    "a table in Markdown": lines(
        [f"| {code} | {name} |" for name, code in CODES.items()], "| id | name |\n|---|---|"
    ),
    "objects in fields": [
        {"uri": CODES[n], "prefLabel": {"fr": "x", "en": n}, "broader": [{"uri": CODES[TREE[n]]}]}
        if TREE[n]
        else {"uri": CODES[n], "prefLabel": {"en": n}}
        for n in TREE
    ],
    "flags that look like headings": lines(
        [(len(p), "TN"[n % 2], "P", CODES[p[-1]], p[-1]) for n, p in enumerate(PATHS)], None, ";"
    ),
    "a year in the header": coded("Schlüssel WZ 2008;Titel", " ".join(CODES.values()), ";"),
    "German": coded("Schlüssel WZ;Titel", " ".join(CODES.values()), ";"),
    "French": coded("Code NAF;Intitulés de la NAF", " ".join(CODES.values()), ";"),
    "French with a parent": lines(
        [(CODES[n], n, CODES.get(TREE[n], "")) for n in TREE][::-1],
        "Identifiant,Libellé,Code parent",
    ),
    "Spanish": coded("Código;Descripción", " ".join(CODES.values()), ";"),
    "Finnish": lines(
        [(CODES[p[-1]], len(p), p[-1]) for p in PATHS], "Tunnus;Taso;Luokan nimike", ";"
    ),
    "unknown words": coded("Azonosító,Megnevezés", " ".join(CODES.values())),
    "no header": lines([(CODES[p[-1]], len(p), p[-1]) for p in PATHS], None, ";"),
    "no header and a parent": lines([(CODES[n], n, CODES.get(TREE[n], "")) for n in TREE][::-1]),
    "no header and flags": lines([(len(p), "N", "X", CODES[p[-1]], p[-1]) for p in PATHS]),
    "names before codes": lines(CODES.items()),
    "a row number first": lines(
        [(n, code, name) for n, (name, code) in enumerate(CODES.items(), 1)],
        "Seq. No.,2031 Trade Code,2031 Trade Title",
    ),
    "a wrapper": {
        "version": "3",
        "sections": nest(lambda n, below: {"code": CODES[n], "description": n, "ryhmät": below}),
    },
    "a wrapper of flat records": {
        "version": "3",
        "entries": [{"ref": code, "label": name} for name, code in CODES.items()],
    },
    "names by language": nest(
        lambda n, below: {"id": CODES[n], "name": {"de": f"{n}e", "en": n}, "children": below}
    ),
    "children by id": lines(
        json.dumps(
            {"id": CODES[n], "name": n, "children": [CODES[c] for c in TREE if TREE[c] == n]}
        )
        for n in TREE
    ),
}


@pytest.mark.parametrize("shape", WITHOUT_IDS)
def test_a_tree_is_the_same_in_every_shape(read, shape):
    names, parents = read(WITHOUT_IDS[shape])
    assert (parents, len(names)) == (TREE, len(TREE))


@pytest.mark.parametrize("shape", WITH_IDS)
def test_a_tree_keeps_its_codes_in_every_shape(read, shape):
    assert read(WITH_IDS[shape]) == ({code: name for name, code in CODES.items()}, TREE)


@pytest.mark.parametrize(
    "codes",
    [
        "A A01 A01A A01B A02 A02A B B01 B01A",
        "1 11 111 112 12 121 2 21 211",
        "A 01 01.1 01.2 02 02.1 B 05 05.1",
        "1 1.1 1.1.1 1.1.2 1.2 1.2.1 2 2.1 2.1.1",
        "31-33 311 3111 3112 321 3211 42 423 4231",
        "A00-A09 A00 A00.0 A00.1 A01 A01.0 B00-B09 B01 B01.1",
        "03000000-1 03100000-2 03110000-5 03120000-8 03200000-3 03210000-6 09000000-3 09100000-0 "
        "09110000-3",
        "10000000 10100000 10101500 10101600 10110000 10111300 11000000 11100000 11101500",
    ],
)
def test_codes_imply_their_hierarchy(read, codes):
    assert read(coded("code,name", codes))[1] == TREE


def test_an_outlines_tenth_item_is_not_below_its_first():
    items = [f"1.{number}" for number in range(1, 13)]
    assert implied_parents(sorted(["1", *items])) == dict.fromkeys(items, "1")


def test_markdowns_headings_are_an_outline(read):
    marks = {1: "#", 2: "##", 3: "-"}
    assert read(lines(f"{marks[len(path)]} {path[-1]}" for path in PATHS), "a.md")[1] == TREE


@pytest.mark.parametrize("seed", range(20))
def test_serial_numbers_imply_none(seed):
    rng = random.Random(seed)
    start, prefix = rng.choice([0, 1, 100_000]), rng.choice(["", "P", "SKU-"])
    numbers = range(start, start + rng.choice([12, 150, 3000]))
    kept = rng.choice([1, 0.8, 0.3 if len(numbers) > 999 else 1])
    codes = [f"{prefix}{number}" for number in numbers if rng.random() < kept]
    for order in (codes, sorted(codes), rng.sample(codes, len(codes))):
        assert not implied_parents(order)


@pytest.mark.parametrize("seed", range(12))
def test_any_tree_reads_back(read, seed):
    rng, tree = random.Random(seed), dict(TREE)
    for _ in range(rng.randrange(40)):
        words = ("".join(rng.choices("abcdeäöłж", k=5)) for _ in range(rng.randint(1, 3)))
        name = rng.choice([" ", ", ", " & ", "/"]).join(words).capitalize()
        tree[name] = rng.choice([None, *tree])
    paths = sorted(path_of(name, tree) for name in tree)
    width = max(map(len, paths))
    for content in (
        lines(paths, None, " > "),
        lines(f"{n} - {' > '.join(path)}" for n, path in enumerate(paths, 7)),
        lines("  " * len(path) + path[-1] for path in paths),
        lines((padded(p, width) for p in paths), ";".join(f"L{n}" for n in range(width)), ";"),
        nest(lambda name, below: {"label": name, "kids": below}, None, tree),
    ):
        assert read(content)[1] == tree


@pytest.mark.parametrize(
    "names",
    [
        ["A4 paper", "3D printer", "B12 vitamin"],
        ["3M Tape", "7UP Cherry", "A1 Sauce"],
        ["10 mg tablet", "20 mg tablet", "50 ml syringe"],
        ["Age > 18", "Age > 65", "Body mass > 30"],
        ["Acute renal failure", "Chronic renal failure"],
        ["copper", "zinc", "copper/zinc", "zinc/copper", "copper/tin"],
        ["input/output error", "read/write head", "Bäcker/Bäckerin"],
        ["Gout", " Acne", "Flu", "  Mumps", "Croup", "Piles", "Colic"],
        ["Gout, chronic", "Acne", "Asthma, mild", "Sprain, left ankle"],
        ["Apollo 11", "Apollo 12", "Gemini 4"],
    ],
)
def test_names_that_only_look_like_a_structure_stay_whole(read, names):
    assert read(lines(names))[1] == dict.fromkeys(map(str.strip, names))


@pytest.mark.parametrize(
    "content",
    [
        "Rex,eats,Meat\nRex,eats,Bones\nRex,chases,Cats\nTom,fears,Dogs\n",
        "e1 likes e2\ne2 knows e3\ne3 hates e1\n",
        "Q1,P31,Q5\nQ2,P279,Q6\nQ3,P17,Q7\n",
        "Sujet;Prédicat;Objet\nchat;mange;poisson\n",
    ],
)
def test_a_few_facts_stay_facts(write, content):
    rows = [tuple(re.split("[,; ]", line)) for line in content.splitlines()]
    expected = set(rows) - {("Sujet", "Prédicat", "Objet")}
    assert facts(knowgraft.open_graph(write("a.txt", content))) == expected


def test_commas_in_names_make_no_columns(read):
    names = {
        f"K{number}0": f"Saw, {size}" for number, size in enumerate(["a", "big", "old", "red"])
    }
    assert read(lines(f"{code}    {name}" for code, name in names.items()))[0] == names
    tree = {"Pots, Pans": None, "Woks": "Pots, Pans", "Lids, Knobs": "Pots, Pans"}
    assert read(lines([path_of(name, tree) for name in tree], None, " > "))[1] == tree


def test_one_name_below_two_parents_is_two_entities():
    rows = [{"L1": top, "L2": low} for top in ("Saws", "Files") for low in ("Other", f"Big {top}")]
    graph = knowgraft.open_graph(rows)
    assert facts(graph) >= {("Saws > Other", "is_a", "Saws"), ("Files > Other", "is_a", "Files")}


def test_a_workbooks_first_parent_is_no_title(tmp_path):
    book = openpyxl.Workbook()
    for number, path in enumerate(PATHS, 1):
        book.active.append([number * 7, *path])
    book.save(tmp_path / "a.xlsx")
    assert ("14", "is_a", "7") in facts(knowgraft.open_graph(tmp_path / "a.xlsx"))


def test_categories_that_products_share_are_no_children():
    rows = [{"id": id, "name": id * 3, "categories": [{"id": "c", "name": "Saws"}]} for id in "ab"]
    assert facts(knowgraft.open_graph(rows)) == {
        (id, "categories", "categories:saws") for id in "ab"
    }


def test_pairs_of_a_parent_and_a_child_are_a_hierarchy():
    rows = [{"parent": "Tools", "child": "Saws"}, {"parent": "Saws", "child": "Bow saw"}]
    assert knowgraft.open_graph(rows).ancestors("Bow saw") == ["Saws", "Tools"]


class TestWideTables:
    def test_a_lab_tables_long_names_are_its_labels(self, write):
        content = (
            "TEST_NUM,COMPONENT,STATUS,RELATEDNAMES2,SHORTNAME,LONG_COMMON_NAME\n"
            "1001-1,Tin,ACTIVE,Level; Sn,Tin Ur,Tin in Urine\n"
            "1002-9,Tin,ACTIVE,Level; Sn,Tin Bld,Tin in Blood\n"
            "1003-7,Lead,DEPRECATED,Level; Pb,Lead Ur,Lead in Urine\n"
        )
        graph = knowgraft.open_graph(write("a.csv", content))
        assert entity(graph, "1002-9")[1::3] == ("Tin in Blood", ["Tin Bld"])
        assert "1003-7" not in graph

    def test_a_genes_symbols_are_its_synonyms(self, write):
        content = (
            "gene_id\tsymbol\tname\talias_symbol\tprev_name\tdate_symbol_changed\n"
            'G:1\tZQX1\tzeta quill 1\t"ZQ|QX1"\tquill one\t2001-02-03\nG:2\tZQX2\tzeta quill 2\t\t\t\n'
        )
        found = entity(knowgraft.open_graph(write("a.tsv", content)), "G:1")
        assert found.aliases == ["QX1", "ZQ", "ZQX1", "quill one"]

    def test_a_gazetteer_needs_no_header(self, write):
        content = (
            "3041\tÖrby\tOrby\tOerby,Orbyn,Örby\t59.1\t18.0\tP\tSE\t120\t2020-01-01\n"
            "3077\tLake Tarn\tLake Tarn\t\t60.2\t17.5\tH\tSE\t0\t2020-01-01\n"
            "3102\tNorrby\tNorrby\tNorby\t61.0\t16.2\tP\tSE\t45\t2021-05-01\n"
        )
        found = entity(knowgraft.open_graph(write("SE.txt", content)), "3041")
        assert (found.label, found.aliases) == ("Örby", ["Oerby", "Orbyn"])

    @pytest.mark.parametrize(
        ("content", "ids"),
        [
            ("ref,name\nX-7,Saw\nX-9,Rasp\n", ["X-7", "X-9"]),
            ("name,ref\nSaw,X-7\nRasp,X-9\n", ["X-7", "X-9"]),
            ("Pos,name\n0410,Saw\n0520,Rasp\n", ["0410", "0520"]),
            (
                "atc_code,atc_name,dose\nA01,Tin,1\nA01,Tin,2\nB02,Zinc,1\nC03,Lead,1\n",
                ["A01", "B02", "C03"],
            ),
            ("name,price\nSaw,12\nRasp,9\n", ["Saw", "Rasp"]),
            ("year,name\n1990,Saw\n1994,Rasp\n", ["Saw", "Rasp"]),
            ("name,zip_code\nSaw,1200\nRasp,1200\n", ["Saw", "Rasp"]),
        ],
    )
    def test_ids_are_judged_by_their_values(self, read, content, ids):
        assert list(read(content)[0]) == ids

    def test_a_parent_that_is_no_row_is_an_attribute(self, read):
        assert read("name,parent company\nAcme,Giant\nBolt,Giant\n")[1] == dict.fromkeys(
            ["Acme", "Bolt"]
        )

    def test_a_filter_that_keeps_almost_nothing_says_so(self):
        graph = knowgraft.open_graph([{"name": name} for name in TREE], types="Saws")
        assert "keeps only 1 of 9" in graph.about.warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("*NEWRECORD\nMH = Gout\nUI = D1\n", "MeSH"),
        ("1\t|\troot\t|\t\t|\tscientific name\t|\n", "taxdump"),
        ('<?xml version="1.0"?>\n<ClaML version="2">\n<Class code="A"/></ClaML>', "ClaML"),
        ('<CodeSystem xmlns="http://hl7.org/fhir"><concept/></CodeSystem>', "FHIR's XML"),
        ("<Tabular>\n<diag><name>A00</name></diag>\n</Tabular>", "<Tabular>"),
        ("- id: 1\n  name: Saw\n- id: 2\n  name: Rasp\n", "a field on each line"),
        ("101$Gout$7$$\n102$Acne$9$$\n", "--separator"),
        ("This is our list of terms, more or less.\nIt has no order at all, alas.\n", "expected"),
        ('{"type": "Map", "features": [{"type": "Spot", "properties": {}}]}', "one JSON object"),
        ("%PDF-1.4\n1 0 obj\n", "PDF"),
        ("INSERT INTO terms VALUES (1, 'Saw');\n", "SQL"),
        ('{"name": "Report", "pages": [{"width": 3}]}', "one JSON object"),
    ],
)
def test_other_formats_are_refused_by_name(read, content, cause):
    with pytest.raises(KnowgraftError, match=cause):
        read(content)


class TestAdviceUnderLink:
    def follow(self, cli, path, flags):
        said = cli("link", "--graph", path, "--text", "a").err
        assert "knowgraft graph build FILE --out FOLDER" in said and flags in said
        out = path.parent / "built"
        assert cli("graph", "build", path, "--out", out, *shlex.split(flags)).status == 0
        return knowgraft.open_graph(out)

    def test_for_lines_that_look_like_prose(self, cli, write):
        tasks = ["Sharpen the saws at the end of each day.", "Oil the files and put them away."]
        assert set(self.follow(cli, write("a.txt", lines(tasks)), "--name-column 1")) == set(tasks)


def saved(tmp_path, content, **options):
    (path := tmp_path / "list.txt").write_text(content, encoding="utf-8")
    graph = knowgraft.open_graph(path, **options)
    return graph, {one.id: one.label for one in map(graph.entity, range(len(graph)))}


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("header", [None, ("ID", "Name"), ("Code", "Country")])
def test_codes_may_be_letters_that_spell_a_heading(tmp_path, separator, header):
    places = {"ID": "Idria", "NO": "Norland", "UI": "Upper Isles", "XK": "Tarn", "NA": "Navia"}
    content = lines(places.items(), header and separator.join(header), separator)
    assert saved(tmp_path, content)[1] == places


def test_names_that_start_with_an_acronym_stay_whole(tmp_path):
    names = ["HIV Infection", "DNA Test", "MRI Scan", "ECG Monitor"]
    assert set(saved(tmp_path, lines(names))[1].values()) == set(names)


def test_classes_beside_names_are_refused_with_advice_that_works(tmp_path):
    rows = ["Saws,Fret saw", "Saws,Bow saw", "Files,Rasp", "Files,Riffler"]
    with pytest.raises(KnowgraftError, match="`parent,child` or `name,synonym`"):
        saved(tmp_path, lines(rows))
    assert len(saved(tmp_path, lines(rows, "parent,child"))[1]) == 6
    assert set(saved(tmp_path, lines(rows, "name,synonym"))[1]) == {"Saws", "Files"}


USES = ["saw,cuts,wood", "saw,needs,oil", "axe,cuts,wood", "axe,needs,stone", "file,cuts,iron"]


@pytest.mark.parametrize("header", ["Werkzeug,Wirkung,Stoff", "0,1,2", "col1,col2,col3"])
@pytest.mark.parametrize("is_stated", [None, True])
def test_an_unknown_header_over_triples_is_no_fact(tmp_path, header, is_stated):
    graph, names = saved(tmp_path, lines(USES, header), header=is_stated)
    assert (graph.about.relations, len(names)) == (["cuts", "needs"], 7)


def test_an_unknown_header_is_found_beside_a_rare_relation(tmp_path):
    graph, _ = saved(tmp_path, lines([*USES, "oil,guards,iron"], "Werkzeug,Wirkung,Stoff"))
    assert graph.about.relations == ["cuts", "guards", "needs"]


@pytest.mark.parametrize("first", ["glue,joins,wood", "glue,made of,bone", "T1,joins,T2"])
def test_an_unusual_first_fact_is_kept(tmp_path, first):
    assert len(saved(tmp_path, lines(USES, first))[0].about.relations) == 3
