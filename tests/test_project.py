"""The shape of the source: imports run one way."""

import ast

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
