"""KT-NET (Yang et al. 2019): KELM's forerunner, with fixed entity vectors and no sub-graph."""

from dataclasses import dataclass

from knowgraft.network.layers.kelm_candidate_attention import Scorer
from knowgraft.network.methods.kelm import Kelm, KelmOptions


@dataclass(frozen=True)
class KTNetOptions(KelmOptions):
    hops: int = 0
    own_synsets: bool = False
    scorer: Scorer = "bilinear"
    trained_sentinel: bool = True


class KTNet(Kelm):
    Options = KTNetOptions
