"""The options of `compare`, beyond those of `train`."""

from dataclasses import dataclass

from knowgraft._support.options import option


@dataclass(frozen=True)
class CompareOptions:
    methods: tuple[str, ...] = option(
        (), "The methods to compare with the plain encoder, such as kelm,tdlr."
    )
    controls: tuple[str, ...] | None = option(
        None,
        'The methods that are also trained with shuffled facts and with no links, or "none". By '
        "default, all.",
    )
    seeds: int = option(3, "How many times to train each variant, with different seeds.", low=1)
    folds: int = option(5, "The number of cross-validation folds, if there is no --test.", low=2)
    sizes: tuple[str | int, ...] = option(
        (), "Training set sizes for a learning curve, such as 50,100,200."
    )
