"""Fixing a phrase everywhere, the view of phrases, and mapping a column of terms."""

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect
from workbench import (
    MARKUP,
    change_to,
    choose,
    confirm_upload,
    downloaded,
    keys,
    marks,
    offer_file,
    press,
    reload,
    spans_of,
    upload,
    visit,
)

import knowgraft

pytestmark = pytest.mark.slow

TEXTS = [
    "We saw wilting and leaf rust.",
    "Wilting again, and more wilting.",
    "The wilting is by the root rot.",
    "There is apple scab.",
]


def everywhere(page, size):
    press(page, f"In all texts ({size})")


def test_a_rejection_holds_everywhere_but_where_the_person_decided(
    desktop, garden_url, plants, tmp_path
):
    upload(page := visit(desktop, garden_url), TEXTS)
    keys(page, "nnappr")
    everywhere(page, "2 places in 1 text")
    expect(page.locator("#offer")).to_contain_text("Your answers in 1 other place stand")
    keys(page, "n")
    expect(page.locator("#remarks")).to_contain_text("No concept was found")
    keys(page, "n")
    expect(marks(page, "accepted")).to_have_text(["wilting"])
    upload(page, ["Later wilting, and fire blight."])
    expect(marks(page)).to_have_text(["fire blight"])

    keys(page, "f")
    path, rows = downloaded(page, tmp_path, "decisions")
    assert [(row["phrase"], row["decision"]) for row in rows] == [("wilting", "no")]
    assert [one["id"] for one in knowgraft.link(TEXTS[0], plants, decisions=path)] == ["P:1"]
    keys(page, "uun")
    expect(marks(page, "suggested")).to_have_text(["Wilting", "wilting"])


@pytest.mark.parametrize("served", ["graph", "tagger"])
def test_a_change_holds_everywhere_and_in_the_download(
    desktop, garden_url, serve, model_for, served, tmp_path
):
    page = visit(desktop, garden_url if served == "graph" else serve(model_for("tagging")))
    upload(page, ["We saw leaf rust today.", "There is Leaf Rust by the wall.", "No leaf rusts."])
    change_to(page, "apple scab")
    everywhere(page, "2 places in 2 texts")
    reload(page)
    keys(page, "x")
    expect(page.locator(".verdict")).to_contain_text("as decided for all texts")
    keys(page, "dd")
    rows = downloaded(page, tmp_path)[1]
    assert [spans_of(row) for row in rows] == [
        [(words, "P:5")] for words in ("leaf rust", "Leaf Rust", "leaf rusts")
    ]
    assert rows[2]["spans"][0]["negated"]


def test_phrases_are_decided_with_one_key_each(page, garden_url, plants, encoder, tmp_path):
    texts = [f"Bed {n} has grey fuzz, {'and canker' * (n < 9)}. {MARKUP}" for n in range(12)]
    listed = knowgraft.phrases(texts, plants, encoder=encoder, terms=False)
    upload(visit(page, garden_url), texts)
    keys(page, "f")
    expect(page.locator("#phrases .entry .words")).to_have_text([row["phrase"] for row in listed])
    page.locator("#phrases .entry").get_by_text("canker", exact=True).click()
    expect(page.get_by_role("list", name="Examples")).to_contain_text("grey fuzz, and canker")
    second = next(row for row in listed if row["phrase"] == "canker")["alternatives"][0]["id"]
    keys(page, "2")
    page.locator("#phrases .entry").get_by_text("grey fuzz", exact=True).click()
    change_to(page, "powdery mildew")
    keys(page, "nu")
    path, rows = downloaded(page, tmp_path, "decisions")
    assert {row["phrase"]: row["decision"] for row in rows} == {
        "canker": second,
        "grey fuzz": "P:3",
    }
    keys(page, "v")
    expect(marks(page, "accepted")).to_have_text(["grey fuzz", "canker"])

    keys(page, "f")
    for phrase in ("canker", "grey fuzz"):
        press(page, f"Withdraw the decision on {phrase}")
    offer_file(page, path.name, path.read_text("utf-8"), "Load decisions")
    expect(page.get_by_role("list", name="Decisions").locator("li")).to_have_count(2)


def test_a_column_of_terms_is_mapped(phone, garden_url, plants, encoder, tmp_path):
    keys(page := visit(phone, garden_url), "z")
    table = "code,term\nt1,Brown rust\nt2,=fuzz()\nt3,\nt4,=fuzz()\nt5,qqq zzz\nt6,no wilting\n"
    offer_file(page, "terms.csv", table, "Upload a column").get_by_label(
        "Column code"
    ).select_option("Id")
    confirm_upload(page)
    expect(page.locator("#terms h3")).to_contain_text("“=fuzz()” · 2 times")
    change_to(page, "powdery mildew")
    page.locator("#terms .entry", has_text="no wilting").click()
    expect(page.locator("#terms .card")).to_contain_text("This term denies the concept")
    keys(page, "y")
    keys(reload(page), "z")
    expect(page.locator("#terms")).to_contain_text("4 distinct terms, 1 to decide")
    rows = downloaded(page, tmp_path, "mapping")[1]
    assert [(row["id"], row["term"], row["concept"], row["negated"]) for row in rows] == [
        ("t1", "Brown rust", "P:1", "False"),
        ("t2", "'=fuzz()", "P:3", "False"),
        ("t3", "", "", "False"),
        ("t4", "'=fuzz()", "P:3", "False"),
        ("t5", "qqq zzz", "", "False"),
        ("t6", "no wilting", "P:8", "True"),
    ]
    path, _ = downloaded(page, tmp_path, "decisions")
    answers = knowgraft.lookup(["=fuzz()", "no wilting"], plants, encoder=encoder, decisions=path)
    assert [(one["answer"], one["negated"]) for one in answers] == [("P:3", False), ("P:8", True)]


def test_pasted_terms_keep_their_rows_and_typing_on_decides_none(desktop, garden_url, tmp_path):
    keys(page := visit(desktop, garden_url), "zt")
    page.keyboard.insert_text("\nqqq zzz\n\nleaf rust\n\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#terms")).to_contain_text("2 distinct terms, 1 to decide")
    page.keyboard.type("nn")
    expect(page.get_by_label("Terms, one on each line")).to_have_value("nn")
    rows = downloaded(page, tmp_path, "mapping")[1]
    assert [row["term"] for row in rows] == ["", "qqq zzz", "", "leaf rust", ""]
    keys(page, ["t", "Escape", "n"])
    expect(page.locator("#terms")).to_contain_text("0 to decide")


def test_a_term_that_the_server_rejects_is_decided_already(desktop, serve, plants, tmp_path):
    keys(page := visit(desktop, serve(plants, decisions={"leaf rust": None})), "z")
    table = "sku,item\n" + "".join(f"S{n},leaf rust\n" for n in range(10)) + "S10,qqq\n"
    expect(offer_file(page, "stock.csv", table, "Upload a column")).to_contain_text("Map 11 terms")
    confirm_upload(page)
    expect(page.locator("#terms")).to_contain_text("2 distinct terms, 1 to decide")
    expect(page.locator("#terms h3")).to_contain_text("qqq")
    row = downloaded(page, tmp_path, "mapping")[1][0]
    assert (row["id"], row["concept"], row["state"]) == ("S0", "", "decided")
    keys(page, "j")
    expect(page.locator("#terms h3")).to_contain_text("Never linked")
    expect(page.get_by_role("button", name="Yes", exact=True)).to_be_disabled()
    keys(page, "1")
    assert downloaded(page, tmp_path, "mapping")[1][0]["concept"] == "P:1"


def test_a_concept_whose_id_is_no_is_not_downloaded_as_a_rejection(desktop, serve, write, tmp_path):
    graph = write("languages.csv", "id,name\nno,Norwegian\nsv,Swedish\n")
    keys(page := visit(desktop, serve(graph)), "zt")
    page.keyboard.insert_text("norsk")
    press(page, "Look up")
    expect(page.locator("#terms h3")).to_contain_text("norsk")
    change_to(page, "Norwegian")
    path, _ = downloaded(page, tmp_path, "decisions")
    assert knowgraft.lookup("norsk", graph, decisions=path)[0]["answer"] == "no"


def test_the_mapping_holds_no_id_that_a_new_release_has_retired(desktop, serve, write, tmp_path):
    def release(rows):
        return knowgraft.create_app(write("faults.csv", f"id,name,alt_ids\n{rows}"))

    (site := FastAPI()).mount("/", release("F1,Leak,\nF2,Seepage,\nF3,Gremlin,\n"))
    keys(page := visit(desktop, serve(site)), "zt")
    page.keyboard.insert_text("drip\noddity")
    press(page, "Look up")
    for term, concept in [("drip", "Seepage"), ("oddity", "Gremlin")]:
        expect(page.locator("#terms h3")).to_contain_text(term)
        change_to(page, concept)
    expect(page.locator("#terms")).to_contain_text("0 to decide")
    site.routes[-1].app = release("F1,Leak,F2\nF4,Noise,\n")
    keys(reload(page), "z")
    expect(page.locator("#terms h3")).to_be_visible()
    rows = downloaded(page, tmp_path, "mapping")[1]
    assert [(row["concept"], row["state"]) for row in rows] == [
        ("F1", "decided"),
        ("", "undecided"),
    ]
    expect(page.locator("#notice")).to_contain_text("you chose for “oddity”")


def test_each_bad_row_of_a_file_of_decisions_has_its_own_line(browser, garden_url):
    with browser.new_context() as context:
        keys(page := visit(context.new_page(), garden_url), "f")
        offer_file(page, "bad.csv", "phrase,decision\nfuzz,P:404\nspot,P:405\n", "Load decisions")
        expect(page.locator("#problem")).to_contain_text("line 3")
        assert "\nbad.csv, line 3" in page.locator("#problem").inner_text()


def test_enter_takes_no_weak_match(desktop, garden_url):
    page, dialog = visit(desktop, garden_url), desktop.locator("#chooser")
    upload(page, ["We saw wilting."])
    keys(page, "c")
    choose(page, "fire engine on the road")
    expect(dialog).to_contain_text("Nothing fits well")
    expect(dialog.locator(".result").first).to_contain_text("weak match")
    expect(marks(page, "accepted")).to_have_count(0)
    dialog.locator(".result", has_text="fire blight").click()
    expect(page.get_by_role("button", name="wilting: fire blight")).to_be_visible()
