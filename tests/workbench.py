"""What a person does on the page of `serve`, for the tests that drive it in a browser."""

import csv
import json
from functools import partial

from playwright.sync_api import expect

from helpers import jsonl

MARKUP = "<img src=x onerror=document.title='run'>"
SELECT = """([passage, words]) => {
    const walker = document.createTreeWalker(document.querySelector(passage), NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(words));
    const node = walker.currentNode, start = node.data.indexOf(words);
    getSelection().setBaseAndExtent(node, start, node, start + words.length);
}"""

KEEP_FILE = """() => {
    const create = URL.createObjectURL;
    HTMLAnchorElement.prototype.click = function () { window.saved.name = this.download; };
    URL.createObjectURL = (blob) => create((window.saved = {blob}).blob);
    document.getElementById("notice").replaceChildren();
}"""


def visit(page, address):
    page.goto(address)
    expect(page.locator("main")).to_be_visible()
    return page


def reload(page):
    """Reload once the page has saved its changes. A read waits behind them."""
    page.evaluate("import('./static/records.js').then(({store}) => store.read([]))")
    return visit(page, page.url)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def keys(page, typed):
    """Press each key once the open text, if one is in view, can be acted on."""
    for key in typed:
        if page.locator("#work").is_visible():
            answered(page)
        page.keyboard.press(key)


def answered(page):
    expect(page.locator("#work")).to_have_attribute("aria-busy", "false")


def paste(page, text):
    """Insert the text in one step, as Firefox's driver would type it letter by letter."""
    (box := page.get_by_label("Text", exact=True)).clear()
    box.evaluate("(_, text) => document.execCommand('insertText', false, text)", text)
    page.locator("#submit").click()


def offer_file(page, name, content, control="Upload a file"):
    """Choose a file, and return the dialog that says how it will be read."""
    file = {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
    page.get_by_label(control).set_input_files(file)
    return page.locator("#uploading")


def confirm_upload(page):
    page.locator("#uploading .main").click()
    expect(page.locator("#uploading")).to_be_hidden()


def upload(page, rows, name="texts.jsonl"):
    offer_file(page, name, jsonl({"text": row} if isinstance(row, str) else row for row in rows))
    confirm_upload(page)
    answered(page)


def choose(page, typed):
    expect(page.locator("#chooser")).to_be_visible()
    page.keyboard.insert_text(typed)
    page.keyboard.press("Enter")


def change_to(page, typed):
    keys(page, "c")
    choose(page, typed)
    expect(page.locator("#chooser")).to_be_hidden()


def downloaded(page, folder, what="corrections", key=None):
    """Press a download button or its key, and return the file and its rows."""
    ask = partial(page.keyboard.press, key) if key else partial(press, page, f"Download {what}")
    if "Firefox" in page.evaluate("navigator.userAgent"):  # its driver tells of no downloads
        page.evaluate(KEEP_FILE)
        ask()
        expect(page.locator("#notice")).to_contain_text(f"{what}.")
        name, text = page.evaluate("async () => [saved.name, await saved.blob.text()]")
        (path := folder / name).write_text(text, "utf-8", newline="")
    else:
        with page.expect_download() as download:
            ask()
        download.value.save_as(path := folder / download.value.suggested_filename)
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return path, [*csv.DictReader(lines)] if path.suffix == ".csv" else [
            *map(json.loads, lines)
        ]


def spans_of(row):
    return [(row["text"][span["start"] : span["end"]], span["id"]) for span in row["spans"]]


def marks(page, look=""):
    return page.locator(f"#passages mark{look and f'.{look}'}")
