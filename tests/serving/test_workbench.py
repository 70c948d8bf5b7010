"""The page of `serve`, in real headless Chromium."""

import json
import subprocess

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data

import garden
import helpdesk
import toy
from helpers import QUICK, jsonl

MARKUP = "<img src=x onerror=document.title='run'>"
TEXT = "😀 We saw leaf rust,\r\n👩‍🌾 wilting and canker.\r\n<img src=y> Grey fuzz here, grey fuzz there."
SELECT = """([passage, words]) => {
    const walker = document.createTreeWalker(document.querySelector(passage), NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(words));
    const start = walker.currentNode.data.indexOf(words);
    getSelection().setBaseAndExtent(walker.currentNode, start, walker.currentNode, start + words.length);
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def keys(page, typed):
    for key in typed:
        page.keyboard.press(key)


def paste(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.locator("#submit").click()


def upload(page, rows):
    expect(page.locator("main")).to_be_visible()
    file = {"name": "texts.jsonl", "mimeType": "text/plain", "buffer": jsonl(rows).encode()}
    page.get_by_label("Upload a file").set_input_files(file)
    expect(page.locator("#notice")).to_contain_text("added from texts.jsonl")
    answered(page)


def answered(page):
    expect(page.locator("#answer button").first).to_be_visible()


def choose(page, typed):
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def downloaded(page, folder):
    with page.expect_download() as download:
        press(page, "Download corrections")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path, [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def spans_of(row):
    return [(row["text"][span["start"] : span["end"]], span["id"]) for span in row["spans"]]


@pytest.mark.slow
def test_a_negated_mark_looks_different_and_keeps_its_status(desktop, serve, plants, tmp_path):
    page = desktop
    page.goto(serve(plants))
    upload(page, [{"text": "We saw leaf rust. There is no canker."}])
    expect(page.locator("mark.unaffirmed")).to_have_text("canker")
    keys(page, "d")
    path, _ = downloaded(page, tmp_path)
    (example,) = read_data(path, DataOptions()).examples
    assert [span.statuses["negated"] for span in example.label] == [False, True]
    query = {"name": path.name, "labelled": "true"}
    answer = page.request.post(f"{page.url}upload", params=query, data=path.read_bytes()).json()
    marks = answer["texts"][0]["labels"]["marks"]
    assert [mark["statuses"]["negated"] for mark in marks] == [False, True]


@pytest.mark.slow
def test_correcting_by_mouse_gives_a_file_that_trains_a_better_tagger(
    page, serve, plants, encoder, tmp_path
):
    page.goto(serve(plants))
    upload(
        page, [{"id": "first", "text": TEXT}, *garden.documents(3, names=("leaf rust", "root rot"))]
    )
    assert page.locator(".passage").text_content() == TEXT
    expect(page.get_by_role("button", name="leaf rust: leaf rust, P:1, ")).to_have_attribute(
        "data-tag", f"P:1 · {knowgraft.link(TEXT, plants)[0]['confidence']:.0%}"
    )
    press(page, "Download corrections")
    expect(page.get_by_role("alert")).to_contain_text("No text is checked")
    press(page, "Accept")
    press(page, "Reject")
    page.locator("mark", has_text="canker").click()
    press(page, "Change")
    page.get_by_role("dialog").get_by_role("button", name="canker P:10").click()
    page.evaluate(SELECT, [".passage", "rey fu"])
    press(page, "Missed words")
    choose(page, "powdery")
    expect(page.locator("mark.suggested")).to_have_text("grey fuzz")
    page.reload()
    expect(page.locator("mark.rejected")).to_have_text("wilting")
    for checked in range(1, 5):
        page.get_by_role("button", name="Accept the rest").click()
        expect(page.locator("#progress")).to_have_text(f"{checked} of 4 checked")
    path, rows = downloaded(page, tmp_path)
    assert (rows[0]["id"], rows[0]["text"]) == ("first", TEXT)
    wanted = [("leaf rust", "P:1"), ("canker", "P:10"), ("Grey fuzz", "P:3"), ("grey fuzz", "P:3")]
    assert spans_of(rows[0]) == wanted
    if page.viewport_size["width"] > 375:
        model = knowgraft.train(path, graphs=plants, encoder=encoder, steps=1, **QUICK)
        assert knowgraft.lookup("grey fuzz", model=model)[0]["answer"] == "P:3"


@pytest.mark.slow
def test_correcting_by_keyboard_alone(desktop, serve, model_for, tmp_path):
    page = desktop
    page.goto(serve(model_for("tagging")))
    expect(page.locator("main")).to_be_visible()
    keys(page, "t")
    page.keyboard.insert_text(
        "😀 We saw root rot today. There is root rot by the wall. We saw leaf rust and spots."
    )
    page.keyboard.press("Control+Enter")
    expect(page.locator("mark")).to_have_text(["root rot", "root rot", "leaf rust"])
    keys(page, "sr")
    expect(page.locator("mark.rejected")).to_have_count(2)
    keys(page, "usajkc")
    choose(page, "apple scab")
    expect(page.get_by_role("button", name="root rot: apple scab")).to_be_visible()
    keys(page, "m")
    choose(page, "SPOTS")
    expect(page.get_by_role("dialog")).to_contain_text("What does “spots” mean?")
    page.get_by_role("button", name="It is not in the graph").press("Enter")
    expect(page.locator("mark.accepted")).to_have_count(3)
    keys(page, "d")
    (row,) = downloaded(page, tmp_path)[1]
    assert spans_of(row) == [
        ("root rot", "P:2"),
        ("root rot", "P:5"),
        ("leaf rust", "P:1"),
        ("spots", None),
    ]
    assert {span["label"] for span in row["spans"]} == {"disease"}


@pytest.mark.slow
def test_browsing_the_graph_behind_a_token_and_under_a_prefix(phone, serve, plants):
    page, host = phone, FastAPI()
    host.mount("/models/plants", knowgraft.create_app(plants, token="sésame"))
    page.goto(serve(host) + "/models/plants")
    for token in ("wrong", "sésame"):
        page.get_by_label("token").fill(token)
        press(page, "Open")
        expect(page.get_by_role("alert")).to_contain_text(
            "not this server’s token" * (token == "wrong")
        )
    page.get_by_label("Search the graph").fill("brown")
    page.get_by_role("button", name="Also called brown rust").click()
    expect(page.get_by_role("list", name="Parents")).to_have_text("plant disease")
    page.get_by_role("list", name="Children").get_by_role("button", name="stripe rust").click()
    expect(page.get_by_role("article")).to_contain_text(MARKUP)

    paste(page, text := "leaf rust isn't $(exit 1) `x` \\")
    answered(page)
    page.get_by_text("Use this from a program").click()
    command = page.locator("#example").inner_text()
    shell = ["sh", "-c", f"export no_proxy='*' KNOWGRAFT_TOKEN=sésame; {command}"]
    (said,) = json.loads(subprocess.run(shell, capture_output=True, check=True).stdout)["outputs"]
    assert (json.dumps(text)[-14:] in command, said["answer"][0]["id"]) == (True, "P:1")
    page.get_by_role("link", name="All the HTTP routes").click()
    expect(page.get_by_role("heading", name="POST /predict")).to_be_visible()
    expect(page.locator("pre")).to_contain_text("/models/plants/predict")


@pytest.mark.slow
def test_a_label_is_changed_to_any_node(desktop, serve, model_for, encoder, tmp_path):
    page = desktop
    page.goto(serve(model_for("nodes")))
    upload(page, [{"text": text} for text in ("zorp please", "vint again", "hello", "quell")])
    for term in ("money back", "delay"):
        press(page, "Change")
        choose(page, term)
        expect(page.locator(".checked")).to_be_visible()
        press(page, "Next text")
    press(page, "Reject")
    path, rows = downloaded(page, tmp_path)
    assert [(row["text"], row["label"]) for row in rows] == [
        ("zorp please", "11"),
        ("vint again", "21"),
    ]
    expect(page.locator("#notice")).to_contain_text("Left out: 1 text")
    options = {"task": "classification", "labels": "all", "encoder": encoder, "steps": 1, **QUICK}
    model = knowgraft.train(path, graphs=[helpdesk.taxonomy()], **options)
    assert model.about["examples"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("task", [task for task in knowgraft.TASKS if task != "tagging"])
def test_each_tasks_corrections_read_back_as_its_labels(phone, serve, model_for, task, tmp_path):
    page, model, rows = phone, model_for(task), toy.task_rows(task, 2)
    page.goto(serve(model))
    upload(page, rows)
    press(page, "Accept")
    expect(page.locator("select")).to_have_value(page.locator("option").nth(1).inner_text())
    answered(page)
    keys(page, "r")
    if task == "regression":
        page.get_by_label("The right number").fill("1.25")
    elif task == "qa":
        page.evaluate(SELECT, [".passage[data-segment='1']", rows[1]["answer"][:2]])
    if task in ("regression", "qa"):
        press(page, "Change")
        wanted = 1.25 if task == "regression" else rows[1]["answer"]
    else:
        page.locator(".option", has_text="is right" if task == "multiresponse" else "red").click()
        wanted = {"multiresponse": "1", "multilabel": ("red",), "typing": ("red",)}.get(task, "red")
    path, _ = downloaded(page, tmp_path)
    assert knowgraft.data_info(path, task=task)["task"] == task
    accepted, changed = map(answer_of, model.examples(path, labelled=True))
    said = model.predict(rows[:1])[0].answer
    assert (accepted, changed) == (
        pytest.approx(said) if task == "regression" else as_label(said),
        wanted,
    )

    page.get_by_text("Add texts").click()
    page.get_by_text("How files are read").click()
    page.get_by_label("Keep the file’s labels").check()
    page.get_by_label("Upload a file").set_input_files(path)
    expect(page.locator("#progress")).to_have_text("4 of 4 checked")
    lines = downloaded(page, tmp_path)[1]
    assert lines[2:] == lines[:2]


@pytest.mark.slow
def test_the_words_to_relate_are_typed_and_a_repeated_one_is_asked_about(
    desktop, serve, model_for, tmp_path
):
    page = desktop
    page.goto(serve(model_for("relation")))
    page.get_by_label("Head").fill("red")
    page.get_by_label("Tail").fill("peace")
    paste(page, "😀 red war, red again")
    page.get_by_role("button", name="war, [red] again").click()
    expect(page.get_by_role("alert")).to_contain_text("The tail “peace” is not in the text")
    page.get_by_label("Tail").fill("war")
    page.locator("#submit").click()
    page.get_by_role("button", name="war, [red] again").click()
    expect(page.locator("mark.asked")).to_have_text(["war", "red"])
    press(page, "Change")
    choose(page, "green")
    expect(page.locator("#answer")).to_contain_text("You say: green")
    (example,) = read_data(downloaded(page, tmp_path)[0], DataOptions(task="relation")).examples
    assert (example.marked, example.label) == (((11, 14), (6, 9)), "green")


def as_label(answer):
    return tuple(answer) if isinstance(answer, list) else answer


def answer_of(example):
    if example.choices:
        return example.choices[example.label]
    if (
        example.label
        and isinstance(example.label, tuple)
        and isinstance(example.label[0], knowgraft.Span)
    ):
        return example.texts[-1][slice(*example.label[0][:2])]
    return example.label


@pytest.mark.slow
def test_doubtful_answers_say_so(desktop, serve, model_for):
    page, remarks = desktop, desktop.locator("#remarks")
    page.goto(serve(model_for("regression"), max_text_length=3000))
    paste(page, " \n")
    expect(page.get_by_role("alert")).to_contain_text("is empty")
    paste(page, "a" * 3001)
    expect(page.get_by_role("alert")).to_contain_text("3,001 characters")
    paste(page, "we saw one")
    expect(remarks).to_contain_text("No concept was found")
    paste(page, "we saw " * 200 + "the end")
    expect(remarks).to_contain_text("read only part of it")
    unread = page.locator("mark.unread").text_content()
    assert unread.endswith("the end") and len(unread) < 1400
    press(page, "Why?")
    expect(page.locator("#why")).to_contain_text("read only part of it")
    upload(page, [{"id": 1, "text": "we"}, {"id": 2, "text": " "}, {"id": 3, "text": "a" * 3001}])
    keys(page, "n")
    expect(remarks).to_contain_text("The text is empty")
    expect(page.locator("#answer")).to_be_empty()
    keys(page, "n")
    expect(page.locator("#answer")).to_contain_text("reads up to 3,000")


@pytest.mark.slow
def test_work_shows_in_place_of_the_old_answer_and_cards_stay(phone, serve, model_for):
    page, held = phone, []
    page.goto(serve(model_for("classification")))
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


@pytest.mark.slow
def test_two_tabs_share_their_corrections_and_a_removal_can_be_undone(desktop, serve, plants):
    page, other = desktop, desktop.context.new_page()
    for tab in (other, page):
        tab.goto(address := other.url if tab is page else serve(plants))
    paste(page, "leaf rust")
    press(page, "Accept")
    expect(other.locator("#progress")).to_have_text("1 of 1 checked")
    press(page, "Remove")
    expect(other.locator("#work")).to_be_hidden()
    press(page, "Undo")
    page.goto(address)
    expect(page.locator("mark.accepted")).to_have_text("leaf rust")
