"""Correcting each task's answers on the page, by mouse and by keyboard, in a real browser."""

import json
import subprocess

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect
from workbench import (
    MARKUP,
    SELECT,
    answered,
    change_to,
    choose,
    confirm_upload,
    downloaded,
    keys,
    marks,
    offer_file,
    paste,
    press,
    reload,
    spans_of,
    upload,
    visit,
)

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data

import garden
import helpdesk
import toy
from helpers import QUICK

pytestmark = pytest.mark.slow

TEXT = "😀 We saw leaf rust,\r\n👩‍🌾 wilting and canker.\r\n<img src=y> Grey fuzz here, grey fuzz there."


def test_correcting_by_mouse_gives_a_file_that_trains_a_better_tagger(
    page, garden_url, plants, encoder, tmp_path
):
    visit(page, garden_url)
    upload(
        page, [{"id": "first", "text": TEXT}, *garden.documents(3, names=("leaf rust", "root rot"))]
    )
    assert page.locator(".passage").text_content() == TEXT
    expect(page.get_by_role("button", name="leaf rust: leaf rust, P:1, ")).to_have_attribute(
        "data-tag", f"leaf rust · {knowgraft.link(TEXT, plants)[0]['confidence']:.0%}"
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
    reload(page)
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


def test_correcting_by_keyboard_alone(desktop, serve, model_for, tmp_path):
    page = desktop
    visit(page, serve(model_for("tagging")))
    keys(page, "t")
    page.keyboard.insert_text(
        "😀 We saw root rot today. There is root rot by the wall. We saw leaf rust and spots."
    )
    page.keyboard.press("Control+Enter")
    expect(page.locator("mark")).to_have_text(["root rot", "root rot", "leaf rust"])
    keys(page, ["Escape", "r", "s"])
    expect(page.locator("mark.rejected")).to_have_count(2)
    keys(page, "uuajk")
    change_to(page, "apple scab")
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


def test_a_label_is_changed_to_any_node(desktop, serve, model_for, encoder, tmp_path):
    page = desktop
    visit(page, serve(model_for("nodes")))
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


@pytest.mark.parametrize("task", [task for task in knowgraft.TASKS if task != "tagging"])
def test_each_tasks_corrections_read_back_as_its_labels(phone, serve, model_for, task, tmp_path):
    page, model, rows = phone, model_for(task), toy.task_rows(task, 2)
    visit(page, serve(model))
    upload(page, rows)
    press(page, "Accept")
    expect(page.locator("#texts")).to_contain_text("2 of 2")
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

    saved = path.read_text("utf-8")
    page.once("dialog", lambda question: question.accept())
    press(page, "Remove them all")
    expect(page.locator("#progress")).to_be_empty()
    offer_file(page, path.name, saved)
    confirm_upload(page)
    expect(page.locator("#progress")).to_have_text("2 of 2 checked")
    assert downloaded(page, tmp_path)[0].read_text("utf-8") == saved


def test_the_words_to_relate_are_typed_and_a_repeated_one_is_asked_about(
    desktop, serve, model_for, tmp_path
):
    page = desktop
    visit(page, serve(model_for("relation")))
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


def test_a_negated_or_family_mention_looks_different_and_can_be_corrected(
    desktop, garden_url, tmp_path
):
    page = visit(desktop, garden_url)
    upload(page, ["We saw leaf rust. There is no wilting. Her mother had apple scab. No fuzz."])
    expect(marks(page, "negated")).to_have_text(["wilting"])
    expect(marks(page, "other_person")).to_have_text(["apple scab"])
    borders = marks(page).evaluate_all("all => all.map(e => getComputedStyle(e).borderBottom)")
    assert len(set(borders)) == 3
    keys(page, "l")
    expect(page.locator("#listed")).to_contain_text("wilting (negated), apple scab (other person)")
    keys(page, "vyjgm")
    choose(page, "fuzz")
    expect(page.locator("#chooser")).to_contain_text("What does “fuzz” mean?")
    choose(page, "powdery")
    expect(marks(page, "negated")).to_have_text(["fuzz"])
    keys(page, "d")
    (example,) = read_data(downloaded(page, tmp_path)[0], DataOptions()).examples
    holding = [{name for name, holds in span.statuses.items() if holds} for span in example.label]
    assert [one - {"historical"} for one in holding] == [
        {"uncertain"},
        set(),
        {"other_person"},
        {"negated"},
    ]


def test_an_id_with_a_bar_reads_back_from_the_download(desktop, garden_url, tmp_path):
    page = visit(desktop, garden_url)
    upload(page, ["We saw an aphid."])
    keys(page, "d")
    path, _ = downloaded(page, tmp_path, key="Control+s")
    (example,) = read_data(path, DataOptions()).examples
    assert [span.ids for span in example.label] == [("A:2|3",)]


def test_a_new_label_is_offered_on_the_next_text(desktop, serve, model_for, tmp_path):
    page = visit(desktop, serve(model_for("classification")))
    upload(page, ["we saw ba ko", "we saw mi tu"])
    change_to(page, MARKUP)
    keys(page, "x")
    page.locator(".option", has_text=MARKUP).click()
    assert [row["label"] for row in downloaded(page, tmp_path)[1]] == [MARKUP] * 2
