from xml.etree import ElementTree

import matplotlib
import pytest

from knowgraft.comparing.plots import seeds_plot

from helpers import python

NAMES = ["$a_$ & <b>", "_hidden", "日本語"]
ARMS = {name: {"scores": [50.0, 60.0 + n], "mean": 55.0} for n, name in enumerate(NAMES)}


def test_names_stay_text_whatever_the_hosts_settings():
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        drawn = seeds_plot(ARMS)
    root = ElementTree.fromstring(str(drawn).replace("xlink:", ""))
    assert set(NAMES) <= {text.text for text in root.iter("text")}


@pytest.mark.slow
def test_drawing_is_repeatable_and_leaves_matplotlib_as_it_was():
    code = (
        "import sys, matplotlib\n"
        "before = matplotlib.rcParams.copy()\n"
        "from knowgraft.comparing.plots import seeds_plot\n"
        f"assert seeds_plot({ARMS!a}) == seeds_plot({ARMS!a})\n"
        "print(dict.__eq__(before, matplotlib.rcParams), 'matplotlib.pyplot' in sys.modules)"
    )
    assert python(code) == "True False\n"
