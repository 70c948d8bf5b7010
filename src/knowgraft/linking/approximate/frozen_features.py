"""The features that only the weights of release 0.1 use. Stored models link with those weights."""

import math

from knowgraft.linking.approximate.vocabulary import WordToken
from knowgraft.scoring.linear import Features


def of_words(tokens: list[WordToken], chance_scale: float) -> Features:
    """Describe how the graph's names use a match's words."""
    last = tokens[-1].word.usage
    # Names end with nouns, so a word that many use but few end with is only a modifier.
    as_ending = math.log((last.endings + 1) / (last.entities + 1))
    if len(tokens) > 1:
        return {
            "last_as_ending": as_ending,
            "all_in_dictionary": all(token.word.is_common for token in tokens),
            "has_glue": any(token.fillers for token in tokens[1:]),
        }
    return {
        "word_as_ending": chance_scale * as_ending,
        "word_drop": chance_scale * last.drop,
        "word_narrows": chance_scale * math.log1p(last.narrowings),
    }


def of_word_before(token: WordToken) -> Features:
    return {"before_uses": math.log1p(token.word.usage.entities)}
