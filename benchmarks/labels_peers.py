"""The peers of labels.py: SetFit on banking77, and Annif on the Finnish set. Times are CPU seconds.

Run each part in an environment of its own: one with `setfit`, and one with `annif[omikuji,voikko]`,
libvoikko and its Finnish dictionary. Both peers tune on the dev file, which knowgraft does not see.
"""

import gzip
import os
import time

from labels_data import BANKING_SHOTS, first_labels, of_each_class, ranking_scores, read, texts

from common import parser, remembered

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
YKL = "http://urn.fi/URN:NBN:fi:au:ykl:"
BONSAI = "backend=omikuji\ncluster_balanced=False\ncluster_k=100\nmax_depth=3"
BACK_ENDS = {
    "tfidf": "backend=tfidf",
    "mllm": "backend=mllm",
    "parabel": "backend=omikuji",
    "bonsai": f"{BONSAI}\nngram=2",
    "svc": "backend=svc",
}


def setfit():
    """Train with the paper's 20 pairs of each kind for an example, and choose the head's C."""
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from sklearn.linear_model import LogisticRegression

    rows, dev, test = (read(ARGS.data, f"fields/banking77/{name}") for name in FILES)

    def measure(seed):
        drawn, started = of_each_class(rows, BANKING_SHOTS, seed), time.process_time()
        model = SetFitModel.from_pretrained(ENCODER, device="cpu")
        arguments = TrainingArguments(
            str(ARGS.out / "setfit"), num_iterations=20, seed=seed, save_strategy="no"
        )
        arguments.report_to = "none"
        data = Dataset.from_dict({"text": texts(drawn), "label": first_labels(drawn)})
        trainer = Trainer(model, arguments, train_dataset=data)
        with torch.autocast("cpu", torch.bfloat16, ARGS.bf16, cache_enabled=False):
            trainer.train_embeddings(texts(drawn), first_labels(drawn))
        vectors, of_dev = model.encode(texts(drawn)), model.encode(texts(dev))
        heads = [
            LogisticRegression(C=10.0**power, max_iter=2000).fit(vectors, first_labels(drawn))
            for power in range(5)
        ]
        head = max(heads, key=lambda head: head.score(of_dev, first_labels(dev)))
        trained = time.process_time()
        ranked = head.classes_[(-head.predict_proba(model.encode(texts(test)))).argsort(1)]
        times = {"training_cpu": trained - started, "predicting_cpu": time.process_time() - trained}
        return ranking_scores(ranked.tolist(), test) | times | {"C": head.C}

    for seed in ARGS.seeds:
        remembered(ARGS.out / "labels", f"banking77-setfit-{seed}", lambda seed=seed: measure(seed))


def annif():
    """Train each back end on all of a row's labels, and choose an ensemble's weights."""
    from annif.corpus import Document, DocumentList, SubjectSet
    from annif.registry import AnnifRegistry
    from annif.vocab import VocabFileSKOS

    folder = ARGS.out / "annif"
    folder.mkdir(parents=True, exist_ok=True)
    rows, dev, test = (read(ARGS.data, f"fields/makupalat_fi/{name}") for name in FILES)

    def project(name, sources=None):
        ensemble = f"backend=ensemble\nsources={sources or ','.join(BACK_ENDS)}"
        sections = (
            f"[{id}]\nlanguage=fi\nanalyzer=voikko(fi)\nvocab=ykl\nlimit=100\n{settings}\n"
            for id, settings in (BACK_ENDS | {"ensemble": ensemble}).items()
        )
        (folder / "projects.cfg").write_text("\n".join(sections))
        return AnnifRegistry(str(folder / "projects.cfg"), str(folder), False).get_project(name)

    def corpus(rows, subjects):
        def ids(row):
            return SubjectSet([subjects.by_uri(YKL + label) for label in row["labels"]])

        return DocumentList([Document(text=row["text"], subject_set=ids(row)) for row in rows])

    def ranked(model, rows):
        found = model.suggest_corpus(corpus(rows, model.subjects)).filter(limit=5)
        return [
            [model.subjects[one.subject_id].uri.removeprefix(YKL) for one in top] for top in found
        ]

    def scores(model, started):
        trained = cpu()
        found = ranking_scores(ranked(model, test), test)
        found |= {"training_cpu": trained - started, "predicting_cpu": cpu() - trained}
        return found | {"dev": ranking_scores(ranked(model, dev), dev)["first"]}

    def load_vocabulary():
        started, source = cpu(), ARGS.data / "fields/makupalat_fi/ykl-skos.ttl.gz"
        (folder / "ykl.ttl").write_bytes(gzip.decompress(source.read_bytes()))
        project("tfidf").vocab.load_vocabulary(VocabFileSKOS(str(folder / "ykl.ttl")), force=True)
        return {"training_cpu": cpu() - started}

    def train(name):
        started, model = cpu(), project(name)
        model.train(corpus(rows, model.subjects), jobs=1)
        return scores(model, started)

    def weigh():
        started, model = cpu(), project("ensemble")
        best = model.hyperopt(corpus(dev, model.subjects), 200, 1, "Precision@1", None)
        sources = best.lines[0].removeprefix("sources=")
        return scores(project("ensemble", sources), started) | {"sources": sources}

    remembered(ARGS.out / "labels", "finnish-annif-vocabulary", load_vocabulary)
    for name in BACK_ENDS:
        remembered(ARGS.out / "labels", f"finnish-annif-{name}", lambda name=name: train(name))
    remembered(ARGS.out / "labels", "finnish-annif-ensemble", weigh)


def cpu():
    """Count the time of child processes too."""
    return sum(os.times()[:4])


if __name__ == "__main__":
    options = parser(__doc__, parts=("setfit", "annif"))
    options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options.add_argument("--bf16", action="store_true", help="for SetFit, if the CPU has it")
    ARGS, FILES = options.parse_args(), ("train", "dev", "test")
    for part in ARGS.only:
        globals()[part]()
