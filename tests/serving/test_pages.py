"""The pages that are written to files, in real headless Chromium."""

import pytest
from playwright.sync_api import expect

import knowgraft

import toy
from helpers import QUICK

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=document.title='run'>"
ARM = "_$x^2$<b>"  # matplotlib hides a leading _, and reads $...$ as a formula
TEXT = f"we saw ba ko and mi tu {MARKUP}"


@pytest.fixture(scope="module")
def model(encoder):
    graph = [*toy.TRIPLES, ("mi tu", "is_a", MARKUP)]
    options = {"method": "tdlr+kelm", "encoder": encoder, "epochs": 1, **QUICK}
    return knowgraft.train(toy.kind_rows(toy.SEEN, 1), graphs=[graph], **options)


def test_the_explanation_page(page, model, tmp_path):
    model.explain(TEXT).save_html(tmp_path / "why.html")
    page.goto((tmp_path / "why.html").as_uri())
    expect(page.locator(".text")).to_have_text(TEXT)
    expect(page.locator(".mention").first).to_have_text("ba ko")
    expect(page.locator("svg")).to_have_count(2)
    assert f"mi tu → is a → {MARKUP}" in page.locator("body").text_content()
    expect(page.locator(".diagram .pill", has_text=MARKUP).first).to_be_visible()
    edges = page.eval_on_selector_all(
        ".pill", "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= page.viewport_size["width"]
    said = page.locator("body").inner_text().lower()
    assert [word for word in ("sentinel", "effect", "prior", "attention") if word in said] == []


@pytest.fixture(scope="module")
def report(graph, encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    rows = toy.kind_rows(toy.SEEN, 1)
    options = {"encoder": encoder, "seeds": 2, "steps": 1, "frozen_epochs": 0, **QUICK}
    options |= {"arms": {ARM: {"method": "ktnet"}}, "sizes": [30]}
    knowgraft.compare(rows, test=rows[:30], graphs=graph, out=out, **options)
    return out / "report.html"


def test_the_comparison_report(page, report):
    page.goto(report.as_uri())
    expect(page.locator("table tr")).to_have_count(10)  # the header, four arms and five floors
    expect(page.locator("table tr", has_text="(floor)")).to_have_count(5)
    curve = page.locator("svg").last
    expect(curve.locator("[clip-path] use")).to_have_count(8)  # four arms at two sizes
    expect(curve.locator("#legend_1 path[style*=dasharray][d*=L]")).to_have_count(2)  # the controls
    expect(page.locator("svg").get_by_text(ARM, exact=True)).to_have_count(3)
    for label in page.locator("svg text").all():
        box = label.bounding_box()
        assert box["height"] >= 12
        assert 0 <= box["x"] <= page.viewport_size["width"] - box["width"]
