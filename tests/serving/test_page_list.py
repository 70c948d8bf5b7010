"""The list of the texts, with its search and filters."""

import pytest
from playwright.sync_api import expect
from workbench import (
    MARKUP,
    choose,
    keys,
    press,
    reload,
    upload,
    visit,
)

pytestmark = pytest.mark.slow

TEXTS = {
    "rust": "We saw stripe rust at the café.",
    "pest": f"There is an aphid. {MARKUP}",
    "unsure": "One bed has canker.",
    "scab": "We saw apple scab.",
}


def listed(page):
    return page.locator("#listed .entry .id")


def test_filters_narrow_the_list_and_the_texts_to_go_through(page, garden_url):
    upload(visit(page, garden_url), [{"id": id, "text": text} for id, text in TEXTS.items()])
    keys(page, "dl")
    expect(listed(page)).to_have_text([*TEXTS])
    expect(page.locator("#listed")).to_contain_text("aphid")
    expect(page.locator("#listed .working")).to_have_count(0)

    def expect_only(*ids):
        expect(listed(page)).to_have_text([*ids])
        press(page, "Clear filters")

    for words, id in [("CAFE saw", "rust"), ("unsure", "unsure")]:
        page.get_by_label("Search the texts").fill(words)
        expect_only(id)
    page.get_by_label("State").select_option("To check")
    expect_only("pest", "unsure", "scab")
    page.get_by_label("Confidence").select_option("Under 50%")
    expect_only("unsure")
    press(page, "Concept…")
    choose(page, "scab")
    expect_only("scab")
    press(page, "Branch…")
    choose(page, "leaf rust")
    expect_only("rust")

    keys(page, "t")
    page.keyboard.type("saw")
    keys(page, ["ArrowDown", "Enter", "x"])
    expect(page.locator("#text-id")).to_have_text("scab")
    keys(page, "d")
    expect(page.locator("#notice")).to_contain_text("Every text that fits the filters is checked")


def test_ten_thousand_texts_are_saved_searched_and_drawn_a_page_at_a_time(desktop, garden_url):
    page = visit(desktop, garden_url)
    upload(page, [{"id": f"n{n}", "text": f"Bed {n} has leaf rust."} for n in range(10_000)])
    keys(page, "d")
    reload(page)
    expect(page.locator("#progress")).to_have_text("1 of 10,000 checked")
    keys(page, "ln")
    expect(listed(page)).to_have_text([f"n{n}" for n in range(50, 100)])
    page.get_by_label("Search the texts").fill("n9876")
    page.keyboard.press("Enter")
    expect(page.locator(".passage")).to_have_text("Bed 9876 has leaf rust.")
