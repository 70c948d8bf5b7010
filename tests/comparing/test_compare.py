import csv
import json

import numpy as np
import pytest
from scipy import stats

import knowgraft
from knowgraft import Example, KnowgraftError, Prediction
from knowgraft._support import report
from knowgraft.comparing import arms, forecast, runs, statistics
from knowgraft.comparing.statistics import Gain
from knowgraft.comparing.summary import summarise
from knowgraft.network.training import recipes
from knowgraft.network.training.splits import Split, read_task

import toy
from helpers import QUICK, jsonl

TRAIN, TEST = toy.kind_rows(toy.SEEN, 2), toy.kind_rows(toy.UNSEEN, 2)


@pytest.fixture
def compare(graph, encoder, tmp_path):
    usual = {"graphs": graph, "encoder": encoder, "out": tmp_path / "out", "epochs": 3, **QUICK}
    return lambda data, **options: knowgraft.compare(data, **usual | options)


@pytest.mark.slow
def test_when_the_answer_is_in_the_graph_the_facts_help(compare, tmp_path, monkeypatch, caplog):
    summary = compare(TRAIN, test=TEST, methods="kelm", seeds=2, sizes=[40])
    found = summary["arms"]
    assert list(found) == ["plain", "kelm", "kelm:shuffled", "kelm:unlinked"]
    assert found["kelm"]["mean"] > 90 > 70 > found["kelm:shuffled"]["mean"]
    assert summary["verdicts"]["kelm"]["verdict"] == "the facts help"
    assert (summary["unseen_examples"], found["kelm"]["unseen"]) == (88, found["kelm"]["mean"])
    assert "The baseline failed to learn" in summary["warnings"][0]
    assert [point["size"] for point in summary["curve"]] == [40, 200]

    out = tmp_path / "out"
    assert json.loads((out / "results.json").read_text()) == summary
    assert len(list(csv.DictReader((out / "results.csv").read_text().splitlines()))) == 2 * 4 * 2
    said = [json.loads(line) for line in (out / "predictions.jsonl").read_text().splitlines()]
    right = [row["answer"] == row["label"] for row in said if row["arm"] == "plain"]
    assert 100 * np.mean(right) == pytest.approx(found["plain"]["mean"])
    assert (out / "report.html").read_text().count("<svg") == 3

    monkeypatch.delattr(runs, "_train_and_test")  # a repeated comparison trains nothing
    assert "learning curve" not in caplog.text
    assert compare(TRAIN, test=TEST, methods="kelm", seeds=2, sizes=[40, 500]) == summary
    assert "The learning curve ends at 200" in caplog.text
    with pytest.raises(NameError, match="_train_and_test"):
        compare(TRAIN, test=TEST, methods="kelm", force=True)


@pytest.mark.slow
def test_when_only_being_in_the_graph_matters_the_spans_help(compare):
    def rows(names):
        return [{"text": f"we saw {name}", "label": toy.KIND_OF[name]} for name in names]

    birds = [(name, "is_a", "thing") for name, kind in toy.KIND_OF.items() if kind == "bird"]
    options = {"methods": "graft", "graft": {"vectors": "none"}, "seeds": 3, "epochs": 7}
    summary = compare(rows(toy.SEEN), test=rows(toy.UNSEEN), graphs=[birds], **options)
    assert summary["verdicts"]["graft"]["verdict"] == "only the mention spans help"


@pytest.mark.slow
def test_an_irrelevant_graph_gives_no_evidence_under_cross_validation(compare):
    rows = toy.task_rows("classification", 120)
    for row in rows[::7]:
        row["label"] = "red"
    summary = compare(rows, methods="graft", folds=2, seeds=1, epochs=8, controls="none")
    assert (summary["examples"], summary["folds"], summary["size"]) == (120, 2, 60)
    assert summary["arms"]["plain"]["mean"] > 80
    assert summary["verdicts"]["graft"]["verdict"] == "no evidence"
    assert "smallest gain that this data could detect" in summary["verdicts"]["graft"]["why"]


@pytest.mark.slow
def test_a_long_run_shows_its_progress_unless_logging_is_turned_down(compare, monkeypatch, notes):
    monkeypatch.setattr(report, "_SECONDS_BETWEEN_LINES", -1)
    options = {"test": TEST, "methods": "graft", "controls": "none", "seeds": 1, "steps": 2}
    compare(TRAIN, **options)
    assert "Training: 1 of 2" in notes.text
    assert "loss" not in notes.text

    with notes.at_level("WARNING", "knowgraft"):
        notes.handler.setLevel("INFO")
        notes.clear()
        compare(TRAIN, force=True, **options)
    assert "Training: 1 of 2" not in notes.text


@pytest.mark.slow
def test_an_arm_has_its_own_recipe_and_graphs(cli, write, graph, encoder, tmp_path):
    other = write("other.tsv", "saw\tis_a\tverb\nfound\tis_a\tverb\n")
    recipe = write("mine.toml", f'method = "ktnet"\ngraphs = ["{other.as_posix()}"]\n')
    files = [write("train.jsonl", jsonl(TRAIN)), "--test", write("test.jsonl", jsonl(TEST))]
    words = ["compare", *files, "--graph", graph.path, "--encoder", encoder]
    words += ["--out", tmp_path / "out", "--methods", "plain,ktnet", "--arm", f"<b>={recipe}"]
    words += ["--controls", "none", "--seeds", 1, "--epochs", 4]
    found = cli(*words, "--json").json["arms"]
    assert found["ktnet"]["mean"] > 90 > 70 > found["<b>"]["mean"]
    assert "ktnet: it could be luck" in cli(*words).out
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text()


def test_a_graph_that_barely_links_and_the_time_are_told_before_training(
    compare, monkeypatch, notes
):
    before = []
    train = runs._train_and_test
    monkeypatch.setattr(runs, "_train_and_test", lambda *a: (before.append(notes.text), train(*a)))
    rare = [(toy.SEEN[0], "is_a", "thing"), ("unicorn", "is_a", "thing")]
    options = {"test": TEST, "methods": "graft", "graft": {"vectors": "none"}, "steps": 1}
    options |= {"controls": "none", "seeds": 1}
    summary = compare(TRAIN, graphs=[rare], **options)
    assert "barely links: in 1% of the training examples and 0% of" in before[0]
    assert f"Runs to do: {len(before)}. Expected time: about" in before[0]
    assert "barely links" in summary["warnings"][-1]

    notes.clear()
    compare(TRAIN, **options)  # plain is kept from above
    assert "barely links" not in notes.text
    assert f"Runs to do: {len(before) - 4}. " in notes.text


def test_the_forecast_follows_the_work_and_learns_from_finished_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(forecast, "_measure", lambda _: forecast._Speed(0.01, 1, 32))
    settings = recipes.resolve(None, {"method": "plain", "epochs": 2, "batch_size": 10})
    data, task = read_task(TRAIN, settings.data)
    folds = [runs.Fold(Split(data, task, []), list(data.examples)[:30])]
    plain = arms.Arm("plain", settings, [])
    planned = [runs.plan_runs(plain, seed, folds, tmp_path, False)[0] for seed in range(3)]
    expected = forecast.Forecast(planned)
    assert expected.seconds == pytest.approx(3 * 0.01 * (2 * 200 + 30 / 3))
    expected.finished(planned[0], 50)
    assert expected.seconds == pytest.approx(100)
    assert [*map(forecast.in_words, (0.2, 100, 9000))] == ["1 s", "2 min", "2.5 h"]


def test_a_folder_of_other_files_is_left_alone(compare, write):
    write("out/results.json", "mine")
    with pytest.raises(KnowgraftError, match="already exists"):
        compare(TRAIN, test=TEST)


@pytest.fixture(scope="module")
def processor(kind_model):
    return knowgraft.load(kind_model).network.processor


def test_shuffling_keeps_the_spans_and_depends_on_the_seed_and_the_id(processor):
    examples = processor.examples(TRAIN, labelled=True)

    def linked(seed, id):
        example = Example(id, ("ba ko saw mi tu and ze lo",))
        placed = (
            processor.rows(example, arms.Shuffle(processor, examples, seed))[0].links[0].mentions
        )
        return placed.tokens.tolist(), placed.entities.tolist()

    assert linked(0, "a") == linked(0, "a")
    for other in (linked(1, "a"), linked(0, "b")):
        assert other[0] == linked(0, "a")[0]
        assert other[1] != linked(0, "a")[1]


def pseudo_values(right):
    block = statistics.blocks([Example(n, (str(n),)) for n in range(right.shape[1])])
    return np.array(
        [
            statistics.pseudo_values(lambda part, own=own: 100 * own[part].mean(), block)
            for own in right
        ]
    )


def test_with_one_seed_the_interval_is_scipys_paired_t():
    ours, theirs = np.random.default_rng(0).random((2, 1, 100)) < [[[0.8]], [[0.6]]]
    gain = statistics.paired_gain(pseudo_values(ours), pseudo_values(theirs))
    expected = stats.ttest_rel(100.0 * ours[0], 100.0 * theirs[0]).confidence_interval()
    assert gain.gain == pytest.approx(100 * (ours.mean() - theirs.mean()))
    assert (gain.low, gain.high) == pytest.approx(tuple(expected))


def wins(seeds, luck, gain=0, methods=1):
    """Of 200 comparisons, the share with a winner. `luck` is the spread of a run's score."""
    random, won = np.random.default_rng(0), 0
    for _ in range(200):
        runs = random.normal(0, luck, (1 + methods, seeds, 1))
        plain, *others = runs + random.normal(0, 3, (1 + methods, seeds, 100))
        verdicts = [statistics.judge(arm + gain, plain, (), methods)[0] for arm in others]
        won += "it beats plain" in verdicts
    return won / 200


@pytest.mark.parametrize("luck", [0, 1, 10])
@pytest.mark.parametrize("seeds", [1, 2, 3, 5])
def test_a_method_that_is_no_better_seldom_wins(seeds, luck):
    assert wins(seeds, luck) <= 0.05


def test_many_methods_give_luck_no_more_chances():
    assert wins(3, 2, methods=8) <= 0.05


def test_a_real_gain_is_found():
    assert wins(5, 1, gain=5) > 0.95


def test_luck_is_what_scipys_t_test_cannot_rule_out():
    random = np.random.default_rng(0)
    samples = [random.normal(1.5, 1, random.integers(3, 9)) for _ in range(100)]
    expected = [stats.ttest_1samp(gains, 0).confidence_interval().low <= 0 for gains in samples]
    assert list(map(statistics.could_be_luck, samples)) == expected
    assert 20 < sum(expected) < 80


@pytest.mark.parametrize(
    ("right", "words", "why"),
    [
        ((95, 70, 72), "no evidence", "By seed the gain is +35.0, +10.0, +12.0"),
        ((80, 81, 79), "it beats plain", "No controls"),
        ((62, 58, 60), "no evidence", "could detect"),
        ((95,), "it could be luck", "one seed"),
        ((20,), "it could be luck", "one seed"),
    ],
)
def test_a_win_needs_the_seeds_to_bear_it_out(processor, right, words, why):
    test = list(processor.examples(TRAIN, labelled=True))
    labels = sorted({example.label for example in test})

    def result(percent):
        said = [
            example.label
            if place % 100 < percent
            else next(x for x in labels if x != example.label)
            for place, example in enumerate(test)
        ]
        return runs.Result([Prediction(e.id, a) for e, a in zip(test, said, strict=True)], 1.0)

    results = {"plain": [result(60)] * len(right), "graft": list(map(result, right))}
    found = summarise(results, test, [False] * len(test), processor.task, "accuracy")
    assert found["verdicts"]["graft"]["verdict"] == words
    assert why in found["verdicts"]["graft"]["why"]


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        ((5, 5, 5), "the facts help"),
        ((5, 0, 5), "only the mention spans help"),
        ((5, 0, 0), "only the extra weights help"),
        ((0, 5, 5), "no evidence"),
        ((-5, 0, 0), "it does worse than plain"),
    ],
)
def test_verdicts(gains, words):
    assert statistics.verdict(*(Gain(gain, gain - 1, gain + 1, 1.4) for gain in gains))[0] == words


def test_a_noisy_control_is_not_taken_for_the_cause():
    clear, noisy = Gain(10, 8, 12, 3), Gain(9, -2, 20, 16)
    for controls in ((noisy, clear), (noisy, noisy)):
        assert statistics.verdict(clear, *controls)[0] == "it beats plain"
