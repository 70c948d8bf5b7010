import functools
import os
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from workbench import MARKUP

import knowgraft

import garden
import helpdesk
import toy
from helpers import QUICK

IS_FIREFOX = os.environ.get("KNOWGRAFT_TEST_BROWSER") == "firefox"
MORE_NODES = [
    {"id": "P:9", "name": "stripe rust", "parents": ["P:1"], "definition": f"Yellow. {MARKUP}"},
    {"id": "P:10", "name": "canker", "parents": ["P:0"], "type": "disease"},
    {"id": "A:0", "name": "animal"},
    {"id": "A:1 & <b>", "name": "canker", "parents": ["A:0"], "type": "pest", "synonyms": [MARKUP]},
    {"id": "A:2|3", "name": "aphid", "parents": ["A:0"]},
]


@pytest.fixture(autouse=True)
def _tiny_default_encoder(encoder, monkeypatch):
    monkeypatch.setattr("knowgraft.scoring.encoder_config.DEFAULT_SENTENCE_ENCODER", encoder)


@pytest.fixture(scope="module")
def browser():
    """Start a browser for one module, as Playwright's event loop must not outlive its tests."""
    names = ("firefox-esr", "firefox") if IS_FIREFOX else ("chromium", "chromium-browser")
    if (path := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip(f"needs a browser on the PATH (Debian: apt-get install {names[0]})")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        if IS_FIREFOX:  # this channel drives a stock Firefox, through WebDriver BiDi
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            yield playwright.chromium.launch(executable_path=path)


def _checked_page(browser, width):
    """Yield a page, then check that it kept its width, ran no user's markup and stayed local."""
    context = browser.new_context(viewport={"width": width, "height": 800})
    page, problems, addresses = context.new_page(), [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda sent: addresses.append(sent.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("img").count() == 0
    assert problems == []
    assert all(
        address.startswith(("file:", "blob:", "data:", "http://127.0.0.1:"))
        for address in addresses
    )
    context.close()


@pytest.fixture(params=[1280, 375], ids=["desktop", "phone"])
def page(browser, request):
    yield from _checked_page(browser, request.param)


@pytest.fixture
def desktop(browser):
    yield from _checked_page(browser, 1280)


@pytest.fixture
def phone(browser):
    yield from _checked_page(browser, 375)


@pytest.fixture(scope="session")
def plants(tmp_path_factory):
    return garden.build(tmp_path_factory.mktemp("plants"), [*garden.NODES, *MORE_NODES])


@pytest.fixture(scope="module")
def garden_url(serve_for_module, plants, encoder):
    """The address of one server of the graph alone. Each page has its own storage."""
    return serve_for_module(plants, encoder=encoder, nested=False, max_text_length=300)


@pytest.fixture(scope="session")
def model_for(encoder, graph, plants):
    """A barely trained model for a task, or for "nodes": a classifier over a taxonomy."""

    @functools.cache
    def model(task):
        if task == "nodes":
            options = {"task": "classification", "labels": "leaves", "encoder": encoder}
            return knowgraft.train(graphs=[helpdesk.taxonomy()], **options)
        options = {"encoder": encoder, "steps": 1, "frozen_epochs": 0, **QUICK}
        if task == "tagging":
            return knowgraft.train(garden.documents(12), graphs=plants, **options)
        return knowgraft.train(
            toy.task_rows(task, 16), graphs=graph, task=task, method="kelm", **options
        )

    return model


@pytest.fixture
def client(serve):
    """Start a server, and return a client of it."""
    clients = []

    def connect(served, **options):
        clients.append(httpx.Client(base_url=serve(served, **options), trust_env=False, timeout=60))
        return clients[-1]

    yield connect
    for one in clients:
        one.close()
