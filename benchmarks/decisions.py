"""What similar phrases gain from decisions, in `link` and in `lookup`.

The gold of other texts stands in for the reviewer, who decides their commonest phrases. The
baseline replaces only the answers for the decided phrases themselves.
"""

import random
import re
from collections import Counter, defaultdict

import linking_corpora
import lookup_data

import knowgraft
from knowgraft.graph import ids
from knowgraft.graph.decisions import read_decisions
from knowgraft.linking.link import LinkJob

import common

COUNTS = (20, 200)
DOCUMENTS = {"cantemist": (100, 100), "uberon": (10, 4), "toponyms": (234, 120)}
TERM_SETS = ("cantemist", "uberon", "dysmorphology", "melo_de")


def commonest(graph, outcomes, count):
    """Give each of the commonest phrases its commonest outcome, which is an id or None."""
    key, by_key = graph.decisions.key, defaultdict(list)
    for phrase, id in outcomes:
        by_key[key(phrase)].append((phrase, id))
    groups = sorted(by_key.values(), key=len, reverse=True)[:count]
    return {group[0][0]: Counter(id for _, id in group).most_common(1)[0][0] for group in groups}


def gold_spans(document):
    """Return the outermost gold spans, each with its ids as the graph spells them."""
    graph, spans = document.graph, list(document.gold)
    return {
        span: graph.column("id", [node for id in sorted(gold) for node in ids.resolve(graph, id)])
        for span, gold in document.gold.items()
        if not any(a <= span[0] and span[1] <= b and (a, b) != span for a, b in spans)
    }


def link_outcomes(job, documents):
    """Yield each marked or linked phrase with its gold id, and each other use of a marked word."""
    marked = {document.text[start:end] for document in documents for start, end in document.gold}
    for document, found in zip(documents, job.mentions([d.text for d in documents]), strict=True):
        gold = gold_spans(document)
        words = (word.span() for word in re.finditer(r"\w+", document.text) if word[0] in marked)
        for start, end in sorted({*gold, *words, *((m["start"], m["end"]) for m in found)}):
            if (start, end) in gold or not any(a <= start and end <= b for a, b in gold):
                yield document.text[start:end], next(iter(gold.get((start, end), ())), None)


def link_f1(job, documents):
    right, found, wanted = Counter(), Counter(), 0
    by_text = job.mentions([document.text for document in documents])
    for document, mentions in zip(documents, by_text, strict=True):
        gold = gold_spans(document)
        wanted += len(gold)
        for mention in mentions:
            found[mention["match"]] += 1
            right[mention["match"]] += mention["id"] in gold.get(
                (mention["start"], mention["end"]), ()
            )
    f1 = 200 * right.total() / (found.total() + wanted)
    return {"f1": f1, "near": found["near_decided"], "near right": right["near_decided"]}


def linking(data, name):
    train, dev = (
        linking_corpora.read(data, f"{name}/{split}", most)
        for split, most in zip(("train", "dev"), DOCUMENTS[name], strict=True)
    )
    job = LinkJob(train.graph, {"nested": False, "assertions": False, "approximate": True})
    outcomes = list(link_outcomes(job, train.documents))
    scores = {"none": link_f1(job, dev.documents)["f1"]}
    for count in COUNTS:
        decided = job.with_decisions(commonest(train.graph, outcomes, count))
        scores |= {f"{count} {k}": v for k, v in link_f1(decided, dev.documents).items()}
    return scores


def look_up(data, name):
    index, asked = lookup_data.index_of(data, name), lookup_data.questions(data, name, "dev")
    if lookup_data.SETS[name].has_train:
        known = lookup_data.questions(data, name, "train")
    else:
        shuffled = random.Random(0).sample(asked, len(asked))
        known, asked = shuffled[: max(COUNTS)], shuffled[max(COUNTS) :]
    graph, terms = index.graph, [question.term for question in asked]
    outcomes = [(one.term, graph.entity(min(one.right)).id) for one in known if one.right]

    def accuracy(answers):
        pairs = zip(answers, asked, strict=True)
        return 100 * sum(graph.index(id or "") in one.right for id, one in pairs) / len(asked)

    plain = [answer["answer"] for answer in knowgraft.lookup(terms, index)]
    scores = {"none": accuracy(plain)}
    for count in COUNTS:
        decisions = read_decisions(commonest(graph, outcomes, count), graph)
        found = zip(map(decisions.find, terms), plain, strict=True)
        scores[f"{count} replaced"] = accuracy([one.id if one else id for one, id in found])
        answers = knowgraft.lookup(terms, index, decisions=decisions)
        scores[f"{count} decided"] = accuracy([answer["answer"] for answer in answers])
    return scores


if __name__ == "__main__":
    parts = {f"link-{name}": (linking, name) for name in DOCUMENTS}
    parts |= {f"lookup-{name}": (look_up, name) for name in TERM_SETS}
    args = common.arguments(__doc__, parts=parts)
    for part in args.only:
        measure, name = parts[part]
        common.remembered(args.out, f"decisions-{part}", lambda: measure(args.data, name))  # noqa: B023
