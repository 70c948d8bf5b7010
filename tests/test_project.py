"""The shape of the source: imports run one way, and the manual names files that exist."""

import ast
import re

from helpers import ROOT

SOURCE = ROOT / "src" / "knowgraft"
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in SOURCE.rglob("*.py")
}
# Each may import those before it. A module counts as the longest name that it begins with.
LAYERS = """
    version _support text scoring graph data mapping linking retrieval tasks
    network.features network.layers network.objectives network.methods network
    tagging classification models reviewing comparing serving integrations __init__ cli __main__
""".split()


def rank(module):
    inside = [layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")]
    return LAYERS.index(max(inside, key=len))


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("knowgraft"):
            yield from (f"{node.module}.{a.name}".removeprefix("knowgraft.") for a in node.names)


def test_imports_run_one_way():
    backwards = [
        (module, target)
        for module, tree in TREES.items()
        for target in imports(tree)
        if rank(target) > rank(module)
    ]
    assert backwards == []


def test_every_path_on_the_architecture_page_exists():
    """A bare file name may be in the folder of the path before it."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    folder, missing = ROOT, []
    for name in re.findall(r"`([\w.*/]+(?:\.(?:py|md|txt)|/[\w/]*))`", page):
        found = [path for root in (folder, SOURCE, ROOT) for path in root.glob(name)]
        if name.endswith("/"):  # a folder inside a package
            found += SOURCE.glob(f"*/{name}")
        if found:
            folder = found[0] if found[0].is_dir() else found[0].parent
        else:
            missing.append(name)
    assert missing == []
