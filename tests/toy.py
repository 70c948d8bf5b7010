"""A toy world for tests: tiny real encoders, a small graph, and data for every task."""

import itertools
import random

import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

KINDS = ("bird", "tool")
COLOURS = ("red", "blue")
FILLERS = ("we", "saw", "found", "one", "today", "there", "again")
SYLLABLES = ("ba", "ko", "mi", "tu", "ze", "lo", "fa", "ri", "nu", "pe", "xo", "gy")

# A name is two syllables. Its kind is drawn at random, so only the graph can tell it.
NAMES = [f"{first} {second}" for first, second in itertools.product(SYLLABLES, repeat=2)]
random.Random(0).shuffle(NAMES)
KIND_OF = {name: KINDS[index % 2] for index, name in enumerate(NAMES)}
TRIPLES = [(name, "is_a", kind) for name, kind in KIND_OF.items()]
SEEN, UNSEEN = NAMES[:100], NAMES[100:]

_WORDS = [*KINDS, *COLOURS, *FILLERS, *SYLLABLES, "is", "a", "the", "great", "war", "colour", "?"]
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_SIZES |= {"intermediate_size": 64, "max_position_embeddings": 130, "initializer_range": 0.1}
FAMILIES = {
    "bert": (hf.BertConfig, "wordpiece", {}),
    "bert-cased": (hf.BertConfig, "wordpiece-cased", {}),
    "roberta": (hf.RobertaConfig, "bpe", {"type_vocab_size": 1}),
    "xlm-roberta": (hf.XLMRobertaConfig, "unigram", {"type_vocab_size": 1}),
    "distilbert": (hf.DistilBertConfig, "wordpiece", {"hidden_dim": 64}),
    "modernbert": (hf.ModernBertConfig, "bpe", {"local_attention": 8}),
}
OTHER_FAMILIES = {
    "deberta": (hf.DebertaV2Config, "wordpiece", {}),
    "mpnet": (hf.MPNetConfig, "bpe", {}),
    "albert": (hf.AlbertConfig, "wordpiece", {"embedding_size": 16}),
    "electra": (hf.ElectraConfig, "wordpiece", {"embedding_size": 16}),
}


def make_tokenizer(kind):
    start, pad, end, unknown = specials = ["<s>", "<pad>", "</s>", "<unk>"]
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,-"
    pair = f"{start} $A {end} {end} $B {end}"
    if kind == "bpe":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet)
        tokenizer.train_from_iterator([*_WORDS, *(f" {word}" for word in _WORDS)], trainer)
    elif kind == "unigram":
        pieces = [*specials, *(f"▁{word}" for word in _WORDS), "▁", *letters]
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        pieces = dict.fromkeys([*specials, *_WORDS, *letters, *(f"##{c}" for c in letters)])
        vocabulary = {piece: index for index, piece in enumerate(pieces)}
        tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token=unknown))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=kind == "wordpiece")
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        pair = f"{start} $A {end} $B:1 {end}:1"
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{start} $A {end}", pair=pair, special_tokens=[(start, 0), (end, 2)]
    )
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=pad, unk_token=unknown)


def save_encoder(family, folder):
    config_class, tokenizer_kind, own = (FAMILIES | OTHER_FAMILIES)[family]
    tokenizer = make_tokenizer(tokenizer_kind)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    if family == "modernbert":
        ids |= {"cls_token_id": 0, "sep_token_id": 2}
    torch.manual_seed(0)
    config = config_class(vocab_size=len(tokenizer), **_SIZES, **ids, **own)
    hf.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


@torch.no_grad()
def add_outlier(bert):
    """Make one value in each attention layer huge, and ignore it. Only int8 is spoilt by that."""
    for layer in bert.encoder.layer:
        layer.attention.self.value.bias[0] = 1e4
        layer.attention.output.dense.weight[:, 0] = 0


def sentence(draw, *words):
    parts = [*words, *draw.sample(FILLERS, draw.randint(1, 4))]
    draw.shuffle(parts)
    return " ".join(parts)


def kind_rows(names, each, seed=0):
    """The label is the kind of the name in the text."""
    draw = random.Random(seed)
    return [{"text": sentence(draw, name), "label": KIND_OF[name]} for name in names * each]


def clue_rows(task, clues, count, seed=0):
    """Rows whose answer hangs on the kind of a clue. `clues` maps each phrase to its kind."""
    draw = random.Random(seed)
    birds, tools = ([clue for clue in clues if clues[clue] == kind] for kind in KINDS)
    return [
        _clue_row(task, draw, draw.choice(birds), draw.choice(tools), is_bird=number % 2 == 0)
        for number in range(count)
    ]


def _clue_row(task, draw, bird, tool, is_bird):
    clue, kind = (bird, "bird") if is_bird else (tool, "tool")
    text = sentence(draw, clue)
    if task == "classification":
        return {"text": text, "label": kind}
    if task == "regression":
        return {"text": text, "score": 3.5 if is_bird else 0.5}
    if task == "multilabel":
        if draw.random() < 0.15:
            return {"text": sentence(draw, f"{bird} , {tool}"), "labels": list(KINDS)}
        return {"text": text, "labels": [kind]}
    if task == "choice":
        choices = [bird, tool] if is_bird else [tool, bird]
        choices += ["we"] if draw.random() < 0.3 else []
        return {"question": sentence(draw), "choices": choices, "answer": bird}
    if task == "multiresponse":
        row = {"question": "one ?", "answer": clue, "passage": sentence(draw)}
        return row | {"label": int(is_bird)}
    if task == "typing":
        return {"text": f"<e1>{clue}</e1> {sentence(draw)}", "labels": [kind]}
    if task == "relation":
        return {"text": f"<e1>{clue}</e1> {sentence(draw)} <e2>war</e2>", "label": kind}
    # Any syllable can begin or end a name, so spans stand first, where their place tells which.
    if task == "qa":
        both = f"{bird} , {tool}" if is_bird else f"{tool} , {bird}"
        return {"question": "one ?", "context": f"{both} {sentence(draw)}", "answer": bird}
    span = {"start": 0, "end": len(clue), "label": kind}
    return {"text": f"{clue} {sentence(draw)}", "spans": [span]}


def task_rows(task, count, seed=0):
    """Rows whose answer is in the text: it hangs on a colour word."""
    draw = random.Random(seed)
    return [_task_row(task, draw) for _ in range(count)]


def _task_row(task, draw):
    colour, name = draw.choice(COLOURS), draw.choice(SEEN)
    text = sentence(draw, colour, name)
    start = text.index(colour)
    if task == "classification":
        return {"text": text, "label": colour}
    if task == "regression":
        return {"text": text, "score": 3 * COLOURS.index(colour) + 0.5}
    if task == "multilabel":
        present = [word for word in COLOURS if draw.random() < 0.6]
        return {"text": sentence(draw, name, *present), "labels": present}
    if task == "choice":
        choices = draw.sample(["red", "blue", "bird"], draw.choice([2, 3]))
        choices = choices if "red" in choices else [*choices, "red"]
        return {"question": sentence(draw, name), "choices": choices, "answer": "red"}
    if task == "multiresponse":
        row = {"question": "colour ?", "answer": colour, "passage": sentence(draw, name)}
        return row | {"label": int(colour == "red")}
    if task == "qa":
        return {"question": "colour ?", "context": text, "answer": colour}
    if task == "typing":
        return {"text": text, "start": start, "end": start + len(colour), "labels": [colour]}
    if task == "relation":
        return {"text": f"{text} war", "head": colour, "tail": "war", "label": colour}
    return {"text": text, "spans": [{"start": start, "end": start + len(colour), "label": colour}]}
