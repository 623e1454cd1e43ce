"""`unflip sample` and `unflip explain`."""

from pathlib import Path
from typing import Annotated, Any

import unflip
from unflip.cli import values
from unflip.cli.model import takes_model
from unflip.cli.output import (
    check_distinct,
    file_or_none,
    is_stream,
    running_own_code,
    show,
    standard_output,
)
from unflip.cli.values import option
from unflip.figures.formats import figure_path
from unflip.messages import say
from unflip.models.planted.setting import Setting
from unflip.parameters.choices import Choice, only
from unflip.saving import replacing, user_path, writable_path


@takes_model(lists=False)
def sample(
    model: dict[str, Any],
    trial: values.Trial = 0,
    out: Annotated[
        Path | None,
        option(
            "The relation: .csv, .tsv, .txt, .mtx, .gr, .npy or .npz, perhaps with .gz.", "FILE"
        ),
    ] = None,
    labels: Annotated[
        Path | None, option("The true classes. Default: beside --out, as NAME.labels.csv.", "FILE")
    ] = None,
    format: Annotated[
        str | None, option("edges, matrix, mtx, gr, npy or npz. Default: by the name.", "KIND")
    ] = None,
    shuffle: Annotated[
        bool, option("With --no-shuffle, each class's items are consecutive.")
    ] = True,
) -> None:
    """Write one noisy relation and its true classes, for other tools."""
    from unflip.files.labels import format_labels
    from unflip.files.truths import claim_truth, truth_beside
    from unflip.files.writing import format_for, item_numbers, write_relation

    out, unnamed = file_or_none(out), labels is None
    if out is None and is_stream(labels):
        raise ValueError("the relation and its classes cannot both go to standard output")
    kind, labels = format_for(out, format), labels or (out and truth_beside(out))
    check_distinct(out, labels)
    for path in filter(None, (out, file_or_none(labels))):
        writable_path(path)
    with running_own_code(model.get("model")):
        instance = unflip.sample(**model, trial=trial, shuffle=shuffle)
    truth = format_labels(item_numbers(kind, instance.n), instance.labels)[0] if labels else b""
    if out is not None and unnamed:
        claim_truth(out, truth)
    with standard_output() if out is None else replacing(out) as file:
        write_relation(file, instance.relation, kind, out.name if out else "")
    if out is not None:
        say(f"Wrote {out}: {instance.n:,} items and {instance.relation.links:,} links.")
    if labels is not None:
        with standard_output() if is_stream(labels) else replacing(user_path(labels)) as file:
            file.write(truth)
        say(f"Wrote {labels}: the true classes.")


@takes_model(lists=False, others=False)
def explain(
    model: dict[str, Any],
    trial: values.Trial = 0,
    method: Annotated[str, option("bernstein (the default) or thesis.", "NAME")] = "bernstein",
    item: Annotated[
        int | None,
        option("The item whose cuts are listed, from 0. Default: the first wrong row.", "X"),
    ] = None,
    matrices: Annotated[
        bool | None, option("Print the score matrices. Default: up to n = 60.")
    ] = None,
    plot: Annotated[Path | None, option("Draw the graphs and the scores.", "FILE")] = None,
    estimator: Annotated[
        str, option("plain (the default), or splitting for a rare failure.", "KIND", "Rare errors")
    ] = "plain",
    population: values.Population = None,
    mixing: values.Mixing = None,
) -> None:
    """Walk through the rule on one small instance (n = 25), a failed trial, or a rare failure."""
    if plot is not None:
        figure_path(plot)
    seed = model.pop("seed")
    model = {**only("model", [Choice(Setting(), model)]).written, "seed": seed, "trial": trial}
    if estimator.lower() == "splitting":
        model |= {"population": population, "mixing": mixing}
    elif population is not None or mixing is not None:
        raise ValueError("--population and --mixing need --estimator splitting")
    explanation = unflip.explain(
        **model, method=method, item=item, estimator=estimator, matrices=matrices
    )
    show(str(explanation))
    if plot is not None:
        explanation.plot(plot)
        say(f"Drew {plot}.")
