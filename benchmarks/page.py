"""Time the review page in Chromium, with 10,000 sentences of abstracts and the HPO."""

import json
import re
import shutil
import subprocess
import sys
import time
from statistics import median

import labels_data
from playwright.sync_api import expect, sync_playwright

from common import arguments, remembered

TEXTS, REPEATS = 10_000, 5
UNTIL_DRAWN = """async (action) => {
    const started = performance.now();
    eval(action);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - started;
}"""


def sentences(data):
    abstracts = labels_data.texts(labels_data.read(data, "tasks/ohsumed/train"))
    return [*dict.fromkeys(part for text in abstracts for part in text.split(". "))][:TEXTS]


def seconds(act, locator):
    """Return the time from an action until an element is in sight."""
    started = time.perf_counter()
    act()
    expect(locator).to_be_visible(timeout=900_000)
    return time.perf_counter() - started


def drawn_ms(page, actions):
    """Return the median time from running a script until the next frame is drawn."""
    times = []
    for action in actions:
        page.wait_for_timeout(500)  # a text takes no action at first
        times.append(page.evaluate(UNTIL_DRAWN, action))
    return median(times)


def key_ms(page, key):
    event = f"new KeyboardEvent('keydown', {{key: '{key}', bubbles: true}})"
    return drawn_ms(page, [f"document.body.dispatchEvent({event})"] * REPEATS)


def search_ms(page, words):
    box = "document.querySelector('#filters input')"
    typed = f"{box}.dispatchEvent(new Event('input', {{bubbles: true}}))"
    return drawn_ms(page, [f"{box}.value = '{word}'; {typed}" for word in words])


def review(page, texts):
    rows = (json.dumps({"id": f"s{n}", "text": text}) for n, text in enumerate(texts))
    file = {"name": "texts.jsonl", "mimeType": "text/plain", "buffer": "\n".join(rows).encode()}
    chooser, add = page.get_by_label("Upload a file"), page.locator("#uploading .main")
    answer, listed = page.locator("#work[aria-busy=false] .passage"), page.locator("#listed")
    result = {
        "preview_seconds": seconds(lambda: chooser.set_input_files(file), add),
        "add_seconds": seconds(add.click, answer),
        "accept_ms": key_ms(page, "d"),
        "reload_seconds": seconds(page.reload, answer),
        "all_answers_seconds": seconds(
            lambda: page.keyboard.press("l"),
            page.locator("#listed:has(.entry):not(:has(.working))"),
        ),
        "turn_page_ms": key_ms(page, "n"),
        "search_ms": search_ms(page, ["patients", "renal failure", "s99", "e", "hypertension"]),
    }
    listed.locator(".entry", has_text="%").first.click()
    expect(answer).to_be_visible()
    counted = page.locator("#offer [data-key=e]:enabled")
    result["count_places_seconds"] = seconds(lambda: page.keyboard.press("r"), counted)
    phrase = page.locator("#phrases .card")
    return result | {"phrases_seconds": seconds(lambda: page.keyboard.press("f"), phrase)}


def measure(data):
    graph = data / "graphs/ontologies/hp.obo.gz"
    command = [sys.executable, "-m", "knowgraft", "serve", "--graph", graph, "--port", "0"]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        found = (re.search(r"Serving at (\S+)", line) for line in server.stderr)
        address = next(filter(None, found))[1]
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address)
            return review(page, sentences(data))
    finally:
        server.terminate()


def main():
    args = arguments(__doc__)
    remembered(args.out, "page/hpo", lambda: measure(args.data))


if __name__ == "__main__":
    main()
