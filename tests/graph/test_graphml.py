"""GraphML, compared with NetworkX's reading of the same files."""

import json

import networkx
import pytest

import knowgraft
from knowgraft import KnowgraftError

from helpers import facts

ROOT = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">'
KEYS = """
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="c" for="node" attr.name="family" attr.type="string"><default>woodwind</default></key>
<key id="k" for="node" attr.name="keys" attr.type="long"><default>0</default></key>
<key id="p" for="node" attr.name="prior" attr.type="double"/>
<key id="o" for="node" attr.name="obsolete" attr.type="boolean"><default>false</default></key>
<key id="r" for="edge" attr.name="relation" attr.type="string"><default>has_part</default></key>
"""
TYPED = f"""{KEYS}<graph edgedefault="directed">
<node id="1"><data key="n">oboe</data><data key="k">007</data><data key="p">1e1</data></node>
<node id="2"><data key="n">reed &amp; cork</data><data key="c">part</data><data key="k">7</data></node>
<node id="3"><data key="n">shawm</data><data key="o">TRUE</data></node>
<node id="4"><data key="n">flute</data><data key="c"/></node>
<node id="5"><data key="n">fife</data></node>
<edge source="1" target="2"/>
<edge source="1" target="2"><data key="r">needs</data></edge>
<edge source="4" target="undeclared"/>
</graph>"""
YED = """<key id="d" for="node" yfiles.type="nodegraphics"/><key id="e" for="edge" yfiles.type="edgegraphics"/>
<graph edgedefault="directed">
<node id="n0"><data key="d"><y:ShapeNode><y:Geometry x="1" y="2"/>
  <y:NodeLabel>oboe<y:LabelModel/></y:NodeLabel><y:NodeLabel>second</y:NodeLabel><y:Shape type="ellipse"/>
</y:ShapeNode></data></node>
<node id="n1" yfiles.foldertype="group"><graph edgedefault="directed">
  <node id="n1::n0"><data key="d"><y:GenericNode><y:NodeLabel>reed</y:NodeLabel></y:GenericNode></data></node>
  <node id="n1::n1"><data key="d"><y:ImageNode><y:NodeLabel>cane</y:NodeLabel></y:ImageNode></data></node>
  <edge source="n1::n0" target="n1::n1"><data key="e"><y:ArcEdge/></data></edge>
</graph></node>
<edge source="n0" target="n1::n0"><data key="e"><y:PolyLineEdge><y:EdgeLabel>has part</y:EdgeLabel></y:PolyLineEdge></data></edge>
</graph>"""


def open_graphml(write, body, root=ROOT):
    return knowgraft.open_graph(write("a.graphml", f"{root}{body}</graphml>"))


def entities(graph):
    return [graph.entity(number) for number in range(len(graph))]


@pytest.mark.parametrize(("body", "edge_count"), [(TYPED, 3), (YED, 2)], ids=["typed", "yEd"])
@pytest.mark.parametrize("root", [ROOT, '<graphml xmlns:y="http://www.yworks.com/xml/graphml">'])
def test_nodes_and_edges_are_those_that_networkx_reads(write, body, edge_count, root):
    parsed = networkx.parse_graphml(f"{ROOT}{body}</graphml>", force_multigraph=True)
    node_default, edge_default = parsed.graph["node_default"], parsed.graph["edge_default"]
    nodes = [node_default | data | {"id": id} for id, data in parsed.nodes(data=True)]
    edges = [
        edge_default | data | {"source": source, "target": target}
        for source, target, data in parsed.edges(data=True)
    ]
    assert len(edges) == edge_count
    expected = knowgraft.open_graph(write("a.json", json.dumps({"nodes": nodes, "edges": edges})))
    graph = open_graphml(write, body, root)
    assert entities(graph) == entities(expected)
    assert facts(graph) == facts(expected)


@pytest.mark.parametrize("default", ['edgedefault="undirected"', 'edgedefault="directed"', ""])
def test_an_undirected_edge_keeps_the_direction_that_it_was_written_in(write, default):
    body = f"""<graph {default}><node id="a"/><node id="b"/><node id="c"/>
        <edge source="b" target="a" directed="false"/><edge source="c" target="b" directed="true"/></graph>"""
    assert facts(open_graphml(write, body)) == {("b", "related_to", "a"), ("c", "related_to", "b")}


def test_the_nodes_of_any_nested_graph_are_read(write):
    inner = '<graph><node id="2"><data key="n">reed</data></node></graph>'
    body = f'{KEYS}<graph><node id="1"><data key="n">oboe</data>{inner}</node></graph>'
    assert {entity.label for entity in entities(open_graphml(write, body))} >= {"oboe", "reed"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "holds no graph"),
        ("<graph><hyperedge/></graph>", "hyperedges cannot be read"),
        ('<graph><edge source="a"/></graph>', "'target' is missing"),
        ('<graph><node id="a"><data key="d9">x</data></node></graph>', "'d9' is missing"),
        (f'{KEYS}<graph><node id="a"><data key="k">x</data></node></graph>', "not valid graphml"),
        ("<graph>", "not valid XML"),
    ],
    ids=["empty", "hyperedge", "no target", "undeclared key", "wrong type", "unclosed"],
)
def test_a_broken_file_is_refused(write, body, message):
    with pytest.raises(KnowgraftError, match=message):
        open_graphml(write, body)
