"""The registry of methods. A method is one graft, or several joined by +. `plain` has none."""

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.registry import Registry
from knowgraft.network.methods.base import Graft
from knowgraft.network.methods.cokebert import CokeBert
from knowgraft.network.methods.colake import Colake
from knowgraft.network.methods.ernie import Ernie
from knowgraft.network.methods.facts import Facts
from knowgraft.network.methods.graft import EarlyGraft
from knowgraft.network.methods.jaket import Jaket
from knowgraft.network.methods.kadapter import KAdapter
from knowgraft.network.methods.kbert import KBert
from knowgraft.network.methods.kelm import Kelm
from knowgraft.network.methods.kepler import Kepler
from knowgraft.network.methods.knowbert import KnowBert
from knowgraft.network.methods.ktnet import KTNet
from knowgraft.network.methods.luke import Luke
from knowgraft.network.methods.skg import Skg
from knowgraft.network.methods.tdlr import Tdlr
from knowgraft.network.methods.wklm import Wklm

METHODS: Registry[type[Graft]] = Registry(
    "method",
    {
        "plain": Graft,
        "kelm": Kelm,
        "tdlr": Tdlr,
        "ktnet": KTNet,
        "skg": Skg,
        "kbert": KBert,
        "graft": EarlyGraft,
        "facts": Facts,
        "ernie": Ernie,
        "knowbert": KnowBert,
        "cokebert": CokeBert,
        "luke": Luke,
        "kadapter": KAdapter,
        "kepler": Kepler,
        "colake": Colake,
        "wklm": Wklm,
        "jaket": Jaket,
    },
)


def graft_names(method: str) -> list[str]:
    """Split a method such as "tdlr+kbert" into the names of its grafts, leaving out `plain`."""
    names = [name.strip() for name in method.split("+")]
    if len(set(names)) < len(names):
        raise KnowgraftError(f"The method {method!r} names a graft twice. Give each name once.")
    return [name for name in names if METHODS[name] is not Graft]


def learns_from_raw_text(method: str | None) -> bool:
    """Return whether any graft of a method has a lesson that uses unlabelled texts."""
    return any(METHODS[name].reads_unlabelled for name in graft_names(method or "plain"))
