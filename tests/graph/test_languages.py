"""A graph's languages: stated, read from tags, or detected."""

import json
import shutil

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.scoring import encoder_config

from helpers import public_data

TABLE = "id,label_en,label_de,label_fr\nA,baker,Bäcker,boulanger\nB,cook,Koch,cuisinier\n"
TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:a> skos:prefLabel "house"@en, "Haus"@de, "maison"@fr ; skos:altLabel "logis"@fr ;
    skos:definition "Bâtiment"@fr, "Gebäude"@de ."""
FRENCH = """
    boulanger de quartier; ingénieur en génie civil; vendeur de vêtements; conducteur de camion;
    professeur de musique; chef de cuisine; gardien de nuit; éleveur de chevaux; pêcheur en mer;
    réparateur de vélos; directeur des ventes; ouvrier du bâtiment; infirmière à domicile
"""
NOT_EVIDENCE = {
    "latin": """
        musculus biceps brachii; arteria carotis interna; vena cava inferior; nervus vagus; os coxae;
        corpus callosum; medulla oblongata; foramen ovale; ductus arteriosus; carcinoma in situ;
        spina bifida occulta; situs inversus; café au lait macule; de novo mutation
    """,
    "places": """
        San José de Ocoa; Villa de Álvarez; Puerto de la Cruz; Alcalá de Henares; Río Grande; León;
        Jerez de la Frontera; Santa Cruz del Valle; Ciudad Juárez; Las Palmas; Peña Blanca; Córdoba
    """,
    "products": """
        Crème de la Mer; Eau de Parfum Rosé; Pâté de Campagne; Côtes du Rhône; Café au Lait Mug;
        Fleur de Sel; Crêpe Pan; Herbes de Provence; Gruyère Réserve; Purée de Tomates
    """,
    "towns": "León; Córdoba; Málaga; Cádiz; Almería; Jaén; Ávila; Logroño; Gijón; Mérida; Cáceres",
    "provinces": "Hà Nội; Đà Nẵng; Hải Phòng; Cần Thơ; Lạng Sơn; Quảng Trị; Bình Dương",
    "eponyms": """
        Sjögren syndrome; Möbius syndrome; Löffler endocarditis; Köhler disease; Schönlein purpura;
        Münchausen syndrome; Waldenström macroglobulinemia; Kienböck disease
    """,
    "symbols": ";".join(f"{a}{b}{c}1" for a in "DEL" for b in "AEU" for c in "SNR"),
    "tiny": "pomme de terre; crème brûlée",
}


def graph_of(names, **options):
    rows = [{"id": f"N{n}", "name": name.strip()} for n, name in enumerate(names.split(";"))]
    return knowgraft.open_graph(rows, **options)


@pytest.mark.parametrize(
    "flags", ["--language de,fr", "--language de --language fr", "--language DE --language fr,de"]
)
def test_several_languages_are_all_kept(cli, write, tmp_path, flags):
    outcome = cli("graph", "build", write("a.csv", TABLE), "--out", tmp_path / "g", *flags.split())
    graph = knowgraft.open_graph(tmp_path / "g")
    assert outcome.status == 0 and graph.languages == ("de", "fr")
    assert (graph["A"].label, graph["A"].aliases) == ("Bäcker", ["boulanger"])


def test_the_main_language_gives_the_label_and_the_definition(write):
    house = knowgraft.open_graph(write("a.ttl", TURTLE), language=["fr", "de"])["urn:a"]
    assert house[1:3] == ("maison", "Bâtiment") and house.aliases == ["Haus", "logis"]


def test_an_untagged_column_stands_for_the_language_that_has_none(write):
    path = write("a.csv", "id,name,name_de\nA,cat,Katze\n")
    for language, names in [("de,en", ["Katze", "cat"]), ("en,de", ["cat", "Katze"])]:
        cat = knowgraft.open_graph(path, language=language)["A"]
        assert [cat.label, *cat.aliases] == names


def test_a_stated_language_that_the_source_lacks_is_reported(write):
    graph = knowgraft.open_graph(write("a.ttl", TURTLE), language="de,it")
    assert "no names are marked as it" in graph.about.warnings[0]


def test_tags_are_spelt_in_the_standard_way():
    graph = graph_of("running shoe", language="EN_us")
    assert (graph.about.language, graph.languages) == ("en-US", ("en",))
    assert [mention["text"] for mention in knowgraft.link("running shoes", graph)] == [
        "running shoes"
    ]


@pytest.mark.parametrize("tag", ["xx", "xyz", "German", "de;fr", "de,qq"])
def test_an_unknown_tag_is_refused(tag):
    with pytest.raises(KnowgraftError, match="Unknown language"):
        graph_of("Haus", language=tag)


def test_a_rare_tag_that_the_source_uses_is_accepted(write):
    path = write("a.ttl", TURTLE.replace("@fr", "@sma"))
    assert knowgraft.open_graph(path, language="sma")["urn:a"].label == "maison"


def test_the_language_is_detected_unless_it_is_stated(notes):
    assert graph_of(FRENCH).languages == ("fr",)
    assert "seem to be in the language fr" in notes.text
    assert graph_of(FRENCH, language="en").languages == ("en",)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "names"),
    [
        ("de", "Bremsscheibe; Zahnriemen; Ölverlust; Kupplung; Getriebe; Auspuff; Bremsbeläge"),
        ("sv", "Vindruta; Oljeläckage; Trasig strålkastare; Byte av däck; Koppling; Växellåda"),
        ("pl", "Przednia szyba; Pasek rozrządu; Wyciek oleju; Sprzęgło; Skrzynia biegów"),
        ("ru", "Ржавчина; Утечка масла"),
        ("zh", "糖尿病; 高血压"),
        ("ar", "داء السكري; ارتفاع ضغط الدم"),
        ("fa", "بیماری قند; فشار خون بالا; گرفتگی رگ"),
        ("hi", "मधुमेह; उच्च रक्तचाप"),
        ("vi", "Bệnh tiểu đường; Tăng huyết áp; Viêm phổi"),
        ("el", "Διαρροή λαδιού; Σπασμένος καθρέφτης; Αλλαγή ελαστικών"),
        ("bg", "Теч на масло; Счупено огледало; Смяна на гуми; Повреда в двигателя; Спирачки"),
        ("nb", "Ødelagt speil; Bytte av dekk; Støy fra kjøretøyet; Feil på lyset; Åpen dør"),
        ("sk", "Únik oleja; Rozbité zrkadlo; Výmena kolies; Porucha dverí; Poškodené sklo"),
        ("hr", "Curenje ulja; Oštećeno staklo; Zamjena guma; Kvar kočnica; Pukotina na vratima"),
    ],
)
def test_a_short_list_of_capitalised_names_shows_its_language(language, names):
    assert graph_of(names).languages == (language,)


@pytest.mark.parametrize("kind", NOT_EVIDENCE)
def test_weak_evidence_leaves_a_graph_in_english(kind):
    assert graph_of(NOT_EVIDENCE[kind]).languages == ("en",)


def test_a_script_can_show_the_language():
    assert graph_of(";".join(a + b + "炎" for a in "肺肝肾胃肠" for b in "部膜管腺")).languages == (
        "zh",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "language"),
    [("melo_de", "de"), ("melo_es", "es"), ("toponyms", "en"), ("oaei_anatomy", "en")],
)
def test_the_language_of_real_graphs(name, language):
    graph = knowgraft.open_graph(public_data(f"fields/{name}/graph.jsonl.gz"))
    assert graph.languages == (language,)


def test_every_language_has_its_stop_words():
    graph = graph_of("Avec;Aber;Haus", language="de,fr")
    assert [mention["text"] for mention in knowgraft.link("avec aber Haus", graph)] == ["Haus"]


def test_facts_takes_several_languages(cli, write):
    path = write("a.csv", "id,label_de,label_fr,parent\nA,Koch,cuisinier,B\nB,Beruf,métier,\n")
    flags = "--language de --language fr --text cuisinier".split()
    assert "Beruf" in cli("facts", "--graph", path, *flags).out


def test_outside_english_the_default_encoder_is_multilingual(monkeypatch, encoder):
    monkeypatch.setattr(encoder_config, "MULTILINGUAL_SENTENCE_ENCODER", str(encoder))
    graph = graph_of(FRENCH)
    assert knowgraft.embed_graph(graph, method="text", name="words")["entities"] == len(graph)
    rows = [{"text": f"{word} {n}", "label": word} for word in ("pain", "vin") for n in range(6)]
    model = knowgraft.train(rows, graphs=graph, fast=True)
    assert model.predictor.info.about["encoder"] == str(encoder)


def test_every_language_has_its_lemmas():
    mentions = knowgraft.link("chevaux, Häuser", graph_of("Haus;cheval", language="de,fr"))
    assert [mention["text"] for mention in mentions] == ["chevaux", "Häuser"]


@pytest.mark.slow
@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.parametrize(
    ("language", "name", "inflected"),
    [
        ("no", "elektrisk motor", "elektriske motoren"),
        ("hr", "električni motor", "električnog motora"),
    ],
)
def test_a_language_whose_dictionary_has_another_code_is_inflected(
    language, name, inflected, approximate
):
    graph = graph_of(name, language=language)
    options = {"encoder": "none"} if approximate else {"approximate": False}
    (mention,) = knowgraft.link(inflected, graph, **options)
    assert mention["text"] == inflected


@pytest.mark.slow
def test_a_graph_of_format_2_gains_no_inflections_that_its_models_never_saw(write, tmp_path):
    folder = tmp_path / "graph"
    knowgraft.build_graph(write("a.csv", "id,name\nA,sprekk\n"), out=folder, language="no")
    text = "Sprekkene og en sprekk."
    assert len(knowgraft.link(text, folder, approximate=False)) == 2
    older = shutil.copytree(folder, tmp_path / "older")
    manifest = json.loads((older / "graph.json").read_text())
    (older / "graph.json").write_text(json.dumps(manifest | {"link_rules": 2}))
    assert [m["text"] for m in knowgraft.link(text, older, approximate=False)] == ["sprekk"]


def test_norwegian_has_its_cues_under_both_tags():
    for language in ("no", "nb"):
        (said,) = knowgraft.assertions("Ingen lekkasje.", [(6, 14)], language)
        assert said["negated"]


def test_link_does_not_state_english(write):
    path = write("a.ttl", '<urn:a> <http://www.w3.org/2000/01/rdf-schema#label> "Haus"@de .')
    assert [mention["text"] for mention in knowgraft.link("zwei Häuser", path)] == ["Häuser"]


def test_a_folder_keeps_its_language_and_says_so(write, tmp_path, notes):
    knowgraft.build_graph(write("a.csv", TABLE), tmp_path / "g", language="de")
    assert knowgraft.open_graph(tmp_path / "g", language="fr").languages == ("de",)
    assert "was built in the language de" in notes.text


@pytest.mark.parametrize("name", ["Maler/Malerin", "Maler/-in", "Maler / Malerin (m/w/d)"])
def test_each_gender_of_a_name_links_exactly(name):
    graph = knowgraft.open_graph([{"id": "M", "name": name}], language="de")
    found = knowgraft.link("Ein Maler und zwei Malerinnen.", graph, approximate=False)
    assert [mention["text"] for mention in found] == ["Maler", "Malerinnen"]
