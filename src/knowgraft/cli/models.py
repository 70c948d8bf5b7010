"""The `predict` command, and how commands load a model."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support import processes
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft.cli import flags, parquet
from knowgraft.cli.command import command
from knowgraft.cli.flags import Device, EditedGraphs, Force, Json, ModelFolder
from knowgraft.cli.output import (
    print_json_array,
    print_line,
    print_written,
)
from knowgraft.data.options import DataOptions
from knowgraft.data.statuses import true_statuses

Precision = Annotated[str, typer.Option(help="fp32, or bf16, which is faster and less exact.")]
Texts = Annotated[
    list[str] | None,
    typer.Option(
        "--text",
        help="One text, in place of a file. Repeat it to add a second text, a passage or choices.",
    ),
]


@command(
    DataOptions,
    main="--text --text-column --min-confidence --top --graph --under --decisions --out --to "
    "--keep --workers --force --json",
    example="router new_tickets.csv --out answers.csv",
)
def predict(
    model: ModelFolder,
    data: Annotated[str | None, typer.Argument(help="A file of inputs.")] = None,
    texts: Texts = None,
    graphs: EditedGraphs = None,
    out: flags.Out = None,
    to: flags.MentionsTo = None,
    under: flags.Under = None,
    decisions: flags.Decisions = None,
    roll_up: flags.RollUp = None,
    keep: flags.Keep = False,
    workers: flags.Workers = None,
    ray: flags.Ray = None,
    submission: Annotated[
        str | None,
        typer.Option(help="Write --out as a submission to a leaderboard: glue or superglue."),
    ] = None,
    min_confidence: Annotated[
        float,
        typer.Option(
            help="Leave out spans and labels below this confidence. In a hierarchy, a more "
            "general label may be given instead."
        ),
    ] = 0,
    top: Annotated[
        int | None,
        typer.Option(
            help="List this many of the likeliest labels. 0 gives every label's probability."
        ),
    ] = None,
    device: Device = "auto",
    precision: Precision = "fp32",
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Apply a model to a file, or to one text."""
    from knowgraft._support.files.download import local_path
    from knowgraft.models.predictions import PredictionWriter

    flags.check_source(data or None, bool(texts))
    if submission and not out:
        raise KnowgraftError("Name the submission's file with --out.")
    flags.check_destination(out, to, keep, roll_up)
    options |= {"min_confidence": min_confidence, "top": top} | ({"under": under} if under else {})
    options |= {"decisions": decisions} if decisions else {}
    if parquet.writes_folder(data, out, to or submission, ray):
        options |= {"model": model, "device": device, "precision": precision, "force": force}
        parquet.run(out, data, graphs, json, ray=ray, workers=workers, keep=keep, **options)
        return
    sources = [model, data, *(graphs or ()), *(decisions or ())]
    if out and to:
        processes.on_first(lambda: PredictionWriter.check(out, to, force, keep, sources))
    elif out:
        processes.on_first(lambda: check_output(out, force, inputs=sources))
    options["workers"] = workers or 1
    loaded = load_model(model, graphs, device, precision, lazy=options["workers"] > 1)
    inputs = local_path(data) if data else [tuple(texts or ())]
    if out:
        options |= {"to": to, "submission": submission, "keep": keep, "roll_up": roll_up}
        loaded.predict_to(out, inputs, force=force, **options)
        if not processes.rank():
            print_written(out, json)
        return
    predictions = loaded.stream(inputs, **options)
    if processes.rank():
        deque(predictions, maxlen=0)  # do this process's share; the first one prints
    elif json:
        print_json_array(prediction.to_dict() for prediction in predictions)
    else:
        for prediction in predictions:
            cells = answer_cells(prediction, loaded.task)
            if top and prediction.candidates:
                cells.append([*map(_candidate_cell, prediction.candidates)])
            if prediction.truncated:
                cells.append("(cut)")
            if data:
                cells.insert(0, str(prediction.id))
            print_line(*cells)


def answer_cells(prediction: "knowgraft.Prediction", task: str) -> list[Any]:
    """Return the cells to print for a prediction: its answer, and any probability and name."""
    answer = prediction.answer
    if task == "tagging":
        return [[_span_cell(span) for span in answer]]
    if prediction.confidence is not None:
        name = [prediction.name or ""] if prediction.candidates else []
        return ["" if answer is None else answer, prediction.confidence, *name]
    if isinstance(answer, list) and prediction.candidates:
        return [answer, [c["name"] for c in prediction.candidates if c["label"] in answer]]
    if isinstance(answer, str) and answer in prediction.probabilities:
        return [answer, prediction.probabilities[answer]]
    return [answer]


def _candidate_cell(candidate: Mapping[str, Any]) -> str:
    name = "" if candidate["name"] == candidate["label"] else f" ({candidate['name']})"
    return f"{candidate['label']}{name} {candidate['confidence']:.2f}"


def _span_cell(span: Mapping[str, Any]) -> str:
    concept = f" {span['id']} {span['confidence']:.2f}" if span.get("id") else ""
    status = "".join(f" {name}" for name in true_statuses(span))
    return f"{span['text']} ({span['label']} {span['start']}-{span['end']}{concept}{status})"


def load_model(
    folder: Path, graphs: list[str] | None, device: str, precision: str, lazy: bool = False
) -> "knowgraft.Model":
    """Load a model in each process of a distributed run, one process after another."""
    options: dict[str, Any] = {"device": device, "precision": precision, "lazy": lazy}
    model = processes.local_first(lambda: knowgraft.load(folder, graphs=graphs or (), **options))
    return model.across_processes()
