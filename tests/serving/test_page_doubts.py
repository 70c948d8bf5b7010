"""The page says when an answer is doubtful, and why the model gave it."""

import pytest
from playwright.sync_api import expect
from workbench import (
    answered,
    paste,
    press,
    visit,
)

import toy

pytestmark = pytest.mark.slow

IS_ON_TOP = """(element) => {
    const {left, top, width, height} = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
}"""


def test_doubtful_answers_say_so(desktop, serve, model_for):
    page, remarks = desktop, desktop.locator("#remarks")
    visit(page, serve(model_for("regression"), max_text_length=5000))
    paste(page, " \n")
    expect(page.get_by_role("alert")).to_contain_text("is empty")
    paste(page, "a" * 5001)
    expect(page.get_by_role("alert")).to_contain_text("5,001 characters")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    paste(page, "we saw one")
    expect(remarks).to_contain_text("No concept was found")
    paste(page, "we saw " * 700 + "the end")
    expect(remarks).to_contain_text("read only part of it")
    unread = page.locator("mark.unread").text_content()
    assert unread.endswith("the end") and len(unread) < 4900
    press(page, "Why?")
    expect(page.locator("#why")).to_contain_text("read only part of it")


@pytest.mark.parametrize("size", [(375, 560), (1024, 560)], ids=["phone", "small laptop"])
def test_the_answer_covers_neither_its_warning_nor_why(desktop, serve, model_for, size):
    page = visit(desktop, serve(model_for("classification")))
    page.set_viewport_size({"width": size[0], "height": size[1]})
    paste(page, "nothing known here " * 40)
    answered(page)
    assert page.locator("#remarks").evaluate(IS_ON_TOP)
    assert page.get_by_role("button", name="Why?").evaluate(IS_ON_TOP)
    page.evaluate("scrollTo(0, 0)")
    assert page.locator("#text-id").evaluate(IS_ON_TOP)


def test_work_shows_in_place_of_the_old_answer_and_cards_stay(phone, serve, model_for):
    page, held = phone, []
    visit(page, serve(model_for("classification")))
    paste(page, "we saw ba ko and mi tu")
    press(page, "Why?")
    cards = page.locator("#why details")
    cards.first.locator("summary").click()
    expect(page.locator("#why details[open]")).to_have_count(0)
    expect(cards.first).to_be_visible()
    page.locator("#why .mention", has_text="mi tu").click()
    expect(page.locator("#why details[open]")).to_contain_text(
        f"mi tu → is a → {toy.KIND_OF['mi tu']}"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    page.route("**/draft", lambda route: held.append(route))
    paste(page, "one more")
    expect(page.locator("#answer")).to_have_text("Working…")
    expect(page.locator("#why")).to_be_empty()
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.locator("#answer")).to_contain_text("The server does not answer")
    page.unroute("**/draft")
    press(page, "Try again")
    expect(page.locator("#answer")).to_contain_text("The model says")
