"""The options of `compare`, beyond those of `train`."""

from dataclasses import dataclass

from knowgraft._support.options import option


@dataclass(frozen=True)
class CompareOptions:
    methods: tuple[str, ...] = option((), "Methods to compare with plain, separated by commas.")
    controls: tuple[str, ...] | None = option(
        None, "Methods that also get shuffled and unlinked arms, or none. By default, all."
    )
    seeds: int = option(3, "How many times to train each arm, with different seeds.", low=1)
    folds: int = option(5, "The number of cross-validation folds, if there is no --test.", low=2)
    sizes: tuple[str | int, ...] = option(
        (), "Training set sizes for a learning curve, such as 50,100,200."
    )
