"""The text of Word documents, web pages and PDF files."""

import random

import docx
import pytest
from matplotlib.figure import Figure

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data, read_texts
from knowgraft.data.terms import read_terms

PAGE = """<!DOCTYPE html><html><head><style>p {color: red}</style></head><body>
<h1>Oil</h1><p>Leak at the <b>sea</b>l &amp;
   the valve.<br> Mended<sup>1</sup><script>rust()</script><span hidden>rust</span></p>
<table><tr><td><p>oil</p></td><td></td><td><p>leak</p></td><td>oil</td></tr><tr><td>leak</td></tr></table>
<ul><li>oil <!-- rust --></li><li><p>leak</p></li></ul><p>An oil leak.</p></body></html>"""
TEXT = "Oil\n\nLeak at the seal & the valve.\nMended 1\n\noil\tleak\toil\n\nleak\n• oil\n• leak\n\nAn oil leak."
_W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def save_word(path):
    document = docx.Document()
    document.add_heading("Oil")
    paragraph = document.add_paragraph("Leak at the sea")
    for change in (
        f"<w:del {_W}><w:r><w:delText>t</w:delText></w:r></w:del>",
        f"<w:ins {_W}><w:r><w:t>l</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(docx.oxml.parse_xml(change))
    paragraph.add_run(" & the valve.\nMended")
    paragraph.add_run("1").font.superscript = True
    paragraph.add_run("rust").font.hidden = True
    table = document.add_table(2, 4)
    for column, text in enumerate(["oil", "", "leak", "oil"]):
        table.cell(0, column).text = text
    table.cell(1, 0).merge(table.cell(1, 3)).text = "leak"
    for text in ("oil", "leak"):
        document.add_paragraph(text, "List Bullet")
    document.sections[0].footer.paragraphs[0].text = "An oil leak."
    document.save(path)
    return path


@pytest.mark.parametrize("suffix", [".docx", ".html"])
def test_a_document_is_one_text_and_no_name_crosses_its_parts(write, tmp_path, suffix):
    path = save_word(tmp_path / "a.docx") if suffix == ".docx" else write("a.html", PAGE)
    assert read_texts(path) == [TEXT]
    graph = write("faults.csv", "id,name\nF1,oil leak\nF2,rust\n")
    (found,) = knowgraft.link(path, graph, approximate=False)
    assert [mention["start"] for mention in found] == [TEXT.rindex("oil leak")]
    assert [e.texts[0] for e in read_terms(path)][-3:] == ["oil", "leak", "An oil leak."]
    assert knowgraft.data_info(path)["examples"] == 1
    with pytest.raises(KnowgraftError, match=r"(Word|HTML) files are read as texts"):
        read_data(path, DataOptions())


def test_folders_may_mix_formats(write, tmp_path):
    write("c/fault/a.html", "<p>Rust &lt; wear</p>")
    write("c/fine/b.txt", "All is well.")
    save_word(tmp_path / "c/fault/b.docx")
    labels = [e.label for e in read_data(tmp_path / "c", DataOptions()).examples]
    assert labels == ["fault", "fault", "fine"]
    write("c/fault/c.txt", "Plain.")
    write("c/fault/~$b.docx", b"\x05lock")
    assert read_texts(tmp_path / "c/fault") == ["Rust < wear", TEXT, "Plain."]


@pytest.mark.slow
def test_a_pdf_gives_its_text_and_a_scan_is_refused(tmp_path):
    figure = Figure()
    figure.savefig(tmp_path / "scan.pdf")
    figure.text(0.1, 0.5, "oil leak")
    figure.savefig(tmp_path / "a.pdf")
    assert read_texts(tmp_path / "a.pdf") == ["oil leak"]
    with pytest.raises(KnowgraftError, match="this PDF holds no text"):
        read_texts(tmp_path / "scan.pdf")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"%PDF-1.4\nbroken", "not a readable PDF"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "not a readable Word"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "Word 97 files are not read"),
        ("a.txt", b"{\\rtf1 oil}", "RTF files are not read"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(write, name, content, message):
    with pytest.raises(KnowgraftError, match=message):
        read_texts(write(name, content))


def test_any_jumble_of_tags_keeps_its_words_in_order_and_apart(write):
    tags = "p div li ul h2 br b span pre blockquote".split()
    for seed in range(40):
        rng = random.Random(seed)
        words = [f"w{n}" for n in range(30)]
        page = "".join(f"<{rng.choice(['', '/'])}{rng.choice(tags)}> {word} " for word in words)
        (text,) = read_texts(write("a.html", page))
        assert text.replace("•", "").split() == words, seed
