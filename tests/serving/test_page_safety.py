"""The page saves what the person meant, and loses nothing: across tabs, repeats and releases."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect
from workbench import (
    SELECT,
    answered,
    choose,
    downloaded,
    keys,
    marks,
    press,
    reload,
    spans_of,
    upload,
    visit,
)

pytestmark = pytest.mark.slow

THREE = "We saw leaf rust, wilting and apple scab."
SAVED = json.loads(Path(__file__).with_name("saved_work_1.json").read_text("utf-8"))
"""The store as the first release that saved work left it, and what that release downloaded."""
SAVE_AS_VERSION_1 = """({name, open, texts}) => new Promise((resolve) => {
    localStorage.setItem(name, open);
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => {
        const store = opening.result.createObjectStore("texts", {keyPath: "key", autoIncrement: true});
        texts.forEach((text) => store.put(text));
    };
    opening.onsuccess = () => resolve(Boolean(window.database = opening.result));
})"""


@pytest.fixture
def tabs(desktop, garden_url):
    """Two tabs, both at the first of two texts."""
    upload(visit(desktop, garden_url), [THREE, "There is fire blight."])
    other = visit(desktop.context.new_page(), garden_url)
    answered(other)
    return desktop, other


@pytest.mark.parametrize("elsewhere", ["a", "na"], ids=["same text", "other text"])
def test_a_choice_goes_to_the_mark_that_it_was_asked_about(tabs, elsewhere, tmp_path):
    page, other = tabs
    keys(page, "jjrjc")
    expect(page.locator("#chooser")).to_contain_text("“wilting”")
    expect(marks(other, "rejected")).to_have_text(["apple scab"])
    keys(other, elsewhere)
    if elsewhere == "a":
        expect(marks(page, "accepted")).to_have_text(["leaf rust"])
    else:
        expect(page.locator("#progress")).to_have_text("1 of 2 checked")
    expect(marks(page, "selected")).to_have_text(["wilting"])
    choose(page, "damping off")
    expect(page.get_by_role("button", name="wilting: damping off")).to_be_visible()
    keys(page, "d")
    row = downloaded(page, tmp_path)[1][0]
    assert spans_of(row) == [("leaf rust", "P:1"), ("wilting", "P:7")]

    keys(page, "uuu")
    expect(marks(page, "rejected")).to_have_count(0)
    expect(marks(page, "accepted")).to_have_text(["leaf rust"] if elsewhere == "a" else [])
    expect(page.get_by_role("button", name="wilting: wilting")).to_be_visible()


def test_a_choice_for_a_text_that_another_tab_removed_changes_no_other(tabs):
    page, other = tabs
    keys(page, "c")
    press(other, "Remove")
    expect(marks(page)).to_have_text(["fire blight"])
    choose(page, "damping off")
    expect(page.get_by_role("alert")).to_contain_text("removed in another tab")
    expect(marks(page, "accepted")).to_have_count(0)
    press(other, "Undo")
    expect(page.locator("#progress")).to_have_text("0 of 2 checked")


def test_a_tab_that_missed_a_change_does_not_overwrite_it(tabs):
    page, other = tabs
    other.evaluate("BroadcastChannel.prototype.postMessage = () => {}")
    keys(other, "r")
    reload(other)
    expect(marks(other, "rejected")).to_have_text(["leaf rust"])
    keys(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("Another tab changed this")
    expect(marks(page, "rejected")).to_have_text(["leaf rust"])


def test_deciding_the_repeats_leaves_decided_marks_and_later_texts_alone(desktop, garden_url):
    page = visit(desktop, garden_url)
    upload(page, ["Leaf rust here, leaf rust there, and leaf rust again.", "leaf rust, leaf rust"])
    keys(page, "ra")
    press(page, "In this text (1)")
    expect(marks(page, "rejected")).to_have_text(["Leaf rust"])
    expect(marks(page, "accepted")).to_have_count(2)
    keys(page, "xr")
    expect(marks(page, "rejected")).to_have_count(1)
    expect(marks(page, "suggested")).to_have_count(1)


def test_a_double_click_or_a_held_key_is_one_action_on_one_text(desktop, garden_url):
    page, progress = visit(desktop, garden_url), desktop.locator("#progress")
    upload(page, [f"Bed {number} has leaf rust and wilting." for number in range(9)])

    def hold(key):
        for _ in range(3):
            page.keyboard.down(key)
            answered(page)
        page.keyboard.up(key)

    page.get_by_role("button", name="Accept the rest").dblclick()
    answered(page)
    expect(progress).to_have_text("1 of 9 checked")
    page.get_by_role("button", name="Remove", exact=True).dblclick()
    answered(page)
    expect(progress).to_have_text("1 of 8 checked")
    hold("d")
    expect(progress).to_have_text("2 of 8 checked")
    page.get_by_role("button", name="Accept the rest").focus()
    hold("Enter")
    expect(progress).to_have_text("3 of 8 checked")
    page.evaluate("for (let n = 0; n < 3; n++) document.querySelector('#answer .main').click()")
    answered(page)
    expect(progress).to_have_text("4 of 8 checked")
    page.get_by_role("button", name="Accept", exact=True).dblclick()
    expect(marks(page, "accepted")).to_have_text(["leaf rust"])


def test_typing_on_after_sending_a_text_presses_no_key(desktop, garden_url):
    page = visit(desktop, garden_url)
    upload(page, ["We saw wilting."])
    keys(page, "t")
    page.keyboard.insert_text(THREE)
    page.keyboard.press("Control+Enter")
    answered(page)
    page.keyboard.type("and a dry round")
    expect(page.get_by_label("Text", exact=True)).to_have_value("and a dry round")
    expect(marks(page, "suggested")).to_have_count(3)
    keys(page, ["Escape", "a"])
    expect(marks(page, "accepted")).to_have_text(["leaf rust"])


def test_a_missed_word_that_occurs_twice_says_so_and_selects_the_suggestion(page, garden_url):
    upload(visit(page, garden_url), ["Fuzz on the wilting, and fuzz below."])
    keys(page, "a")
    expect(page.locator("#texts")).to_contain_text("Checked")
    page.evaluate(SELECT, [".passage", "Fuzz"])
    keys(page, "m")
    choose(page, "powdery")
    expect(page.locator("#offer")).to_contain_text(
        "occurs 1 more time, so this text is not finished"
    )
    expect(marks(page, "selected")).to_have_text(["fuzz"])
    keys(page, "r")
    expect(marks(page, "accepted")).to_have_text(["Fuzz", "wilting"])
    expect(page.locator("#texts")).to_contain_text("Checked")


def test_the_saved_work_of_the_first_release_opens_whole(desktop, garden_url, tmp_path):
    page, old_tab = desktop, desktop.context.new_page()
    old_tab.goto(f"{garden_url}/docs")
    old_tab.evaluate(SAVE_AS_VERSION_1, SAVED)
    page.goto(garden_url)
    expect(page.get_by_role("alert")).to_contain_text("Close the other tabs")
    old_tab.close()
    expect(page.locator("#progress")).to_have_text("2 of 5 checked")
    rows = downloaded(page, tmp_path)[1]
    for row, saved in zip(rows, SAVED["download"], strict=True):
        row["spans"] = [{name: span[name] for name in saved["spans"][0]} for span in row["spans"]]
        assert row == saved

    keys(page, "l")
    page.get_by_role("button", name="apple scab").click()
    expect(marks(page, "rejected")).to_have_text(["wilting"])
    keys(page, "x")
    expect(marks(page, "accepted")).to_have_text(["Grey fuzz"])
    expect(marks(page, "suggested")).to_have_text(["root rot", "grey fuzz"])
    keys(page, "d")
    expect(marks(page)).to_have_text(["fire blight"])  # the blank text between is passed over
    assert spans_of(downloaded(page, tmp_path)[1][1])[2] == ("grey fuzz", "P:3")
