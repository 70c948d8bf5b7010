"""Score the rules that say what a text asserts, and time them, beside medspaCy's ConText.

medspaCy needs an older spaCy, so it runs in its own environment: give that one's Python with
--medspacy. It uses its own sentence splitter and its own rules for English and French. Version
1.3.1 has no rules for Spanish, and so reads that with the English ones.
"""

import gzip
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import common

CORPORA = {
    "negex_en": ("en", ("negated", "historical", "hypothetical")),
    "e3c_en": ("en", ("negated", "uncertain")),
    "e3c_fr": ("fr", ("negated", "uncertain")),
    "nubes_es": ("es", ("negated", "uncertain")),
    "dysmorphology": ("en", ("negated",)),
}
MEDSPACY_CATEGORIES = {  # Its languages name them differently.
    "negated": {"NEGATED_EXISTENCE"},
    "uncertain": {"POSSIBLE_EXISTENCE", "UNCERTAIN"},
    "historical": {"HISTORICAL"},
    "hypothetical": {"HYPOTHETICAL", "CONDITIONAL"},
}
# Dysmorphology's spans take in the heading and the cue, "EYES: no ptosis", where a linker marks
# "ptosis". They are trimmed for both systems, whatever their label.
FINDING = re.compile(
    r"(?:[A-Z ]+:)? *(?:(?i:no|normal|intact|without) +)?(.+?)(?: +(?:normal|intact))?", re.DOTALL
)


def read(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled_spans(data, corpus, split):
    rows = read(data / "fields" / corpus / f"{split}.jsonl.gz")
    if corpus == "dysmorphology":
        return [trimmed(row["text"], mention) for row in rows for mention in row["mentions"]]
    return [row | {row.get("temporality"): True} for row in rows]


def trimmed(text, mention):
    start, end = FINDING.fullmatch(text, mention["start"], mention["end"]).span(1)
    return {"text": text, "start": start, "end": end, "negated": mention["negated"]}


def f1(rows, answers, status):
    gold = [bool(row.get(status)) for row in rows]
    given = [answer[status] for (answer,) in answers]
    return 200 * sum(a and b for a, b in zip(gold, given, strict=True)) / (sum(gold) + sum(given))


def timed(function, repeats):
    """Return a function's result, and the least processor time of several runs."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = function()
        seconds.append(time.process_time() - started)
    return result, min(seconds)


def run_knowgraft(language, documents, repeats=1):
    from knowgraft.text.assertions import open_detector

    detector = open_detector(language)
    return timed(lambda: [detector(text, spans) for text, spans in documents], repeats)


def run_medspacy(python, language, documents, repeats=1):
    request = json.dumps([language, documents, repeats])
    command = [python, __file__, "as-medspacy"]
    reply = subprocess.run(command, input=request, text=True, check=True, stdout=subprocess.PIPE)
    return json.loads(reply.stdout.splitlines()[-1])


def answer_as_medspacy():
    """Print medspaCy's answers, and the seconds for its tokens and sentences and for ConText."""
    import medspacy
    from loguru import logger
    from spacy.util import filter_spans

    logger.remove()  # The sentence splitter logs each token, which would slow it.
    language, documents, repeats = json.load(sys.stdin)
    code = "en" if language == "es" else language
    nlp = medspacy.load(language_code=code, medspacy_disable=["medspacy_target_matcher"])
    _, context = nlp.remove_pipe("medspacy_context")
    docs, splitting = timed(lambda: [nlp(text) for text, _ in documents], 1)
    for doc, (_, spans) in zip(docs, documents, strict=True):
        found = [doc.char_span(*span, "SPAN", alignment_mode="expand") for span in spans]
        doc.ents = filter_spans(found)
    docs, seconds = timed(lambda: [context(doc) for doc in docs], repeats)
    answers = [[medspacy_statuses(span) for span in doc.ents] for doc in docs]
    print(json.dumps([answers, splitting, seconds]))


def medspacy_statuses(span):
    found = {modifier.category for modifier in span._.modifiers}
    return {status: bool(found & names) for status, names in MEDSPACY_CATEGORIES.items()}


def accuracy(args, corpus):
    language, statuses = CORPORA[corpus]
    rows = labelled_spans(args.data, corpus, args.split)
    documents = [(row["text"], [(row["start"], row["end"])]) for row in rows]
    systems = {"knowgraft": run_knowgraft(language, documents)[0]}
    if args.medspacy:
        systems["medspacy"] = run_medspacy(args.medspacy, language, documents)[0]
    counts = {status: sum(bool(row.get(status)) for row in rows) for status in statuses}
    return counts | {
        f"{system} {status}": f1(rows, answers, status)
        for system, answers in systems.items()
        for status in statuses
    }


def speed(args, texts):
    """Time the assertions of the mentions that approximate linking finds with HPO."""
    import knowgraft

    graph = knowgraft.open_graph(args.data / "graphs/ontologies/hp.obo.gz")
    linker = knowgraft.ApproximateLinker(graph)
    # The second run has its indexes and caches, so linking is timed at its fastest.
    mentions, linking = timed(lambda: [linker(text) for text in texts], 2)
    spans = [[(mention.start, mention.end) for mention in found] for found in mentions]
    documents = list(zip(texts, spans, strict=True))
    _, seconds = run_knowgraft("en", documents, repeats=3)
    result = {
        "words a second": sum(len(text.split()) for text in texts) / seconds,
        "share of linking": seconds / linking,
    }
    if args.medspacy:
        _, splitting, context = run_medspacy(args.medspacy, "en", documents, repeats=3)
        result["times as fast as ConText"] = context / seconds
        result["with its tokens and sentences"] = (splitting + context) / seconds
    return result


def growth():
    """Return how much longer ten times the text takes, for prose and for odd texts."""
    pieces = {
        "prose": "She has no fever, cough or rash. Her mother had asthma.\n",
        "one list": "no fever, cough or rash, ",
        "cues": "not absent ( unlikely ",
        "fields": "Plan:\n- fever: no\n",
        "markup": "<li>no <b>fever</b>&nbsp;",
    }
    result = {}
    for name, piece in pieces.items():
        seconds = []
        for text in (piece * 300, piece * 3000):
            spans = [word.span() for word in re.finditer(r"\w+", text)]
            seconds.append(run_knowgraft("en", [(text, spans)], repeats=2)[1])
        result[name] = seconds[1] / seconds[0]
    return result


def main():
    parser = common.parser(__doc__, parts=("accuracy", "speed", "growth"))
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--medspacy", type=Path, help="a Python that has medspaCy installed")
    args = parser.parse_args()
    out = args.out / "assertions"
    if "accuracy" in args.only:
        for corpus in CORPORA:
            common.remembered(out, f"{corpus}-{args.split}", lambda c=corpus: accuracy(args, c))
    if "speed" in args.only:
        for corpus in ("tasks/gscplus", "fields/e3c_en", "fields/negex_en", "fields/dysmorphology"):
            rows = read(args.data / corpus / "dev.jsonl.gz")
            texts = list(dict.fromkeys(row["text"] for row in rows))
            name = f"speed-{Path(corpus).name}"
            common.remembered(out, name, lambda texts=texts: speed(args, texts))
    if "growth" in args.only:
        common.remembered(out, "growth", growth)


if __name__ == "__main__":
    if sys.argv[1:] == ["as-medspacy"]:
        answer_as_medspacy()
    else:
        main()
