"""An upload is shown before it is added, keeps its ids, adds nothing twice, and can be undone."""

import pytest
from playwright.sync_api import expect
from workbench import (
    MARKUP,
    change_to,
    confirm_upload,
    downloaded,
    keys,
    offer_file,
    press,
    reload,
    spans_of,
    upload,
    visit,
)

pytestmark = pytest.mark.slow

FIRST, SECOND = "We saw leaf rust by the wall.", "One bed has wilting and apple scab."


@pytest.fixture
def page(desktop, garden_url):
    return visit(desktop, garden_url)


def accept_all(page, count, folder):
    keys(page, "d" * count)
    return [(row["id"], row["text"]) for row in downloaded(page, folder)[1]]


@pytest.mark.parametrize("column", ["note_id", "MRN", "Ticket number"])
def test_ids_stay(page, column, tmp_path):
    dialog = offer_file(page, "a.csv", f"{column},ward,note\n007,A,{FIRST}\n012,A,{SECOND}\n")
    expect(dialog.get_by_label(f"Column {column}")).to_have_value("id")
    expect(dialog.get_by_label("Column ward").locator(":checked")).to_have_text("Left out")
    expect(page.locator("#progress")).to_be_empty()
    confirm_upload(page)
    assert accept_all(page, 2, tmp_path) == [("007", FIRST), ("012", SECOND)]


def test_the_columns_can_be_changed_and_made_ids_never_collide(page, tmp_path):
    dialog = offer_file(page, "a.csv", f"id,bed,note\n1,north,{FIRST}\n")
    dialog.get_by_label("Column bed").select_option("Id")
    expect(dialog.get_by_label("Column id")).to_have_value("")
    confirm_upload(page)
    for text in (SECOND, "There is root rot."):
        offer_file(page, "a.csv", f"note\n{text}\n")
        confirm_upload(page)
    assert accept_all(page, 3, tmp_path) == [
        ("north", FIRST),
        ("a.csv:1", SECOND),
        ("a.csv:1 (2)", "There is root rot."),
    ]


def test_a_guess_about_the_header_can_be_changed(page):
    dialog = offer_file(page, "a.csv", f"note\n{FIRST}\n{SECOND}\n")
    expect(dialog.locator(".main")).to_have_text("Add 2 texts")
    dialog.get_by_label("The first row names the columns").click()
    expect(dialog.locator(".main")).to_have_text("Add 3 texts")
    press(page, "Cancel")
    expect(page.locator("#progress")).to_be_empty()


def test_no_column_of_text_is_dropped_in_silence(phone, garden_url, tmp_path):
    page = visit(phone, garden_url)
    dialog = offer_file(page, "a.csv", f'id,history,{MARKUP}\n1,{FIRST},"{SECOND}"\n')
    dialog.get_by_label("Column history").select_option("Left out")
    expect(dialog).to_contain_text("Left out, though it holds text: history")
    dialog.get_by_label("Column history").select_option("Text")
    confirm_upload(page)
    assert accept_all(page, 1, tmp_path) == [("1", f"{FIRST}\n{SECOND}")]


def test_a_file_twice_adds_nothing_and_an_upload_can_be_undone(page):
    upload(page, [FIRST, SECOND])
    dialog = offer_file(page, "again.txt", f"{FIRST}\n{SECOND}\n")
    expect(dialog).to_contain_text("Here already, and not added again: 2 texts")
    expect(dialog.locator(".main")).to_have_count(0)
    press(page, "Cancel")
    upload(page, [FIRST, "There is root rot.", "There is root rot."])
    expect(page.locator("#progress")).to_have_text("0 of 3 checked")
    keys(page, "u")
    reload(page)
    expect(page.locator("#progress")).to_have_text("0 of 2 checked")


def test_equal_texts_with_their_own_ids_are_both_kept(page, tmp_path):
    upload(page, [{"id": 1, "text": FIRST}, {"id": 2, "text": FIRST}])
    assert accept_all(page, 2, tmp_path) == [("1", FIRST), ("2", FIRST)]


def test_an_earlier_download_restores_corrections_and_overwrites_only_on_request(page, tmp_path):
    upload(page, [FIRST, SECOND])
    change_to(page, "fire blight")
    keys(page, "xra")
    path, earlier = downloaded(page, tmp_path)
    saved = path.read_text("utf-8")
    keys(page, "uuua")

    dialog = offer_file(page, path.name, saved)
    expect(dialog).to_contain_text("Corrected differently here, where yours stand: 1 text")
    confirm_upload(page)
    first, second = downloaded(page, tmp_path)[1]
    assert (spans_of(first), second) == ([("leaf rust", "P:1")], earlier[1])

    offer_file(page, path.name, saved).get_by_label("Replace my corrections").check()
    confirm_upload(page)
    assert downloaded(page, tmp_path)[1] == earlier
    keys(page, "uu")
    expect(page.locator("#progress")).to_have_text("1 of 2 checked")


def test_empty_and_overlong_rows_are_told_at_upload_and_passed_over(page, tmp_path):
    dialog = offer_file(page, "a.csv", f"id,text\na,{FIRST}\nb,\nc,{'x ' * 200}\nd,{SECOND}\n")
    expect(dialog).to_contain_text("Empty, and left out: 1 text (b)")
    expect(dialog).to_contain_text(
        "300 characters that this server reads, and left out: 1 text (c)"
    )
    confirm_upload(page)
    assert accept_all(page, 2, tmp_path) == [("a", FIRST), ("d", SECOND)]


def test_a_file_that_cannot_be_read_names_the_pages_control(page):
    dialog = offer_file(page, "a.csv", "x,y\nrot,1\nrust,2\n")
    expect(dialog.get_by_role("alert")).to_have_text("Choose “Text” for a column.")
    dialog.get_by_label("Column x").select_option("Text")
    expect(dialog.locator(".main")).to_have_text("Add 2 texts")
