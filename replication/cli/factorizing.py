"""The commands that factorise one matrix. Each imports its own libraries, so that the others start quickly."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from replication import datasets
from replication.cli import interrupts, nmf_options, options, warnings
from replication.core.errors import InputError
from replication.datasets.catalogue import split_source

_STARTS = "random, nndsvd, nndsvda, nndsvdar, spa and unit"


def _default_folder(file: str, ending: str) -> Path:
    name = file.partition(":")[0] if datasets.is_named(file) else Path(split_source(file)[0]).resolve().stem
    return Path("results", f"{name}-{ending}")


@options.reads_files
@nmf_options.extends_problem
@nmf_options.states_problem
def factorize(
    file: nmf_options.Matrix,
    rank: Annotated[int, Option(metavar="K", help="The number of components.")],
    solver: nmf_options.Solver = "auto",
    init: Annotated[
        str, Option(help=f"The start: one of {_STARTS}, or a result.npz to continue with its saved problem.")
    ] = "random",
    max_epochs: nmf_options.MaxEpochs = 200,
    max_seconds: options.MaxSeconds = None,
    tol: Annotated[
        float, Option(help="Stop when the distance from optimality is under this; 0 runs to the limit.")
    ] = 1e-4,
    seed: Annotated[int, Option(help="Seeds the starts and the sampling.")] = 0,
    out: Annotated[Path | None, Option(help="The folder to write to; results/NAME-rankK by default.")] = None,
    as_json: options.Json = False,
    missing: options.Missing = False,
    transpose: options.Transpose = False,
    consensus: Annotated[
        int | None, Option(metavar="RUNS", min=2, help="Keep the best of so many starts, and show how far they agree.")
    ] = None,
    normalize: Annotated[
        bool, Option("--normalize", help="Give W's columns unit sums, and order the components by weight.")
    ] = False,
    image_shape: Annotated[
        str | None,
        Option(
            metavar="HEIGHTxWIDTH",
            help="Draw H as maps if the columns are the pixels of such an image, or else W as images if the rows are.",
        ),
    ] = None,
    *,
    stated: nmf_options.Stated,
    extended: nmf_options.Stated,
    reading: options.Reading,
) -> None:
    """Factorise a nonnegative matrix V as WH. Ctrl-C keeps the best factors so far.

    It writes W.csv, H.csv, clusters.csv, top_rows.csv, history.csv, result.npz and four figures. From 1000 rows on, W
    is drawn as its top rows, unless it is smooth.

    --consensus adds median_W.csv, median_H.csv, stability.csv, a heat map and, up to 2000 columns, consensus.csv.

    --missing adds filled.csv, which has the gaps filled. Unless --l2 is given, its ridge is chosen on held-out gaps.
    """
    from replication import nmf
    from replication.cli import factor_files, factor_pictures, factors, filling, problems
    from replication.core.solvers import traits
    from replication.experiments.runs import loading
    from replication.nmf.fitting import Progress
    from replication.nmf.solvers import SOLVERS

    if consensus and "starts" in stated:
        raise InputError("--consensus keeps the best of its own starts. Leave --starts out.")
    out = out or _default_folder(file, f"rank{rank}")
    stated, reading = stated | extended, reading | {"missing": missing, "transpose": transpose}
    factor_files.check_folder(out, factor_files.OF_A_FIT, file, *nmf_options.files_named(stated))
    method, saved = loading.solver(solver, SOLVERS), factors.saved_start(init)
    found = problems.read(file, stated, saved, reading)
    if saved:
        factors.check_labels(saved, init, found)
    start, shapes = saved or init, factor_pictures.image_shapes(image_shape, found)
    problem = problems.arguments(stated, found, saved, reading)
    recorder = factors.Recorder(out, found, method, start, problem)

    with interrupts.deferred(recorder.save_best) as ctrl_c:

        def after_epoch(progress: Progress) -> bool:
            recorder.record(progress)
            return ctrl_c.is_set()

        arguments = problem.copy()
        arguments |= {"solver": method, "init": start, "mask": found.observed() if missing else None}
        arguments |= {"max_epochs": max_epochs, "max_seconds": max_seconds, "tol": tol, "callback": after_epoch}
        agreed = nmf.consensus(found.matrix, rank, consensus, rng=seed, **arguments) if consensus else None
        agreed = agreed.normalized() if agreed and normalize else agreed
        result = agreed.best if agreed else nmf.factorize(found.matrix, rank, rng=seed, **arguments)
        result = factors.labelled(result.normalized() if normalize and not agreed else result, found)
        factor_files.save(out, result)
    agreed = None if ctrl_c.is_set() else agreed  # Some of its runs were cut short.
    factor_files.write_tables(out, result, agreed)
    filled = {}
    if not ctrl_c.is_set():  # Drawing and filling would take longer than Ctrl-C allows.
        factor_pictures.draw(out, found, result, agreed, shapes, traits(method).caveat or "")
        search = None if "l2" in stated or "l2" in problem else problem | {"rng": seed, "max_seconds": max_seconds}
        filled = filling.write(out, found, result, search, transpose) if missing else {}

    if as_json:
        remarks = {"notes": found.notes, "warnings": warnings.printed, "out": str(out)}
        print(json.dumps(factors.summary(result, agreed) | ({"filled": filled} if filled else {}) | remarks))
    else:
        sentences = [*factors.sentences(result, agreed), *([filling.sentence(filled)] if filled else [])]
        print(*sentences, f"Wrote {out}.", sep="\n")
    raise Exit(interrupts.EXIT_CODE if ctrl_c.is_set() else int(result.status == "diverged"))


@options.reads_files
@nmf_options.extends_problem
def transform(
    fit: Annotated[Path, Argument(metavar="RESULT", help="A result.npz, or the folder that factorize wrote.")],
    file: nmf_options.Matrix,
    out: Annotated[Path | None, Option(help="The folder to write to; results/NAME-transformed by default.")] = None,
    missing: options.Missing = False,
    transpose: options.Transpose = False,
    as_json: options.Json = False,
    loss: Annotated[str | None, Option(metavar="file.py:Class", help="The fit's loss, if it was your own.")] = None,
    *,
    extended: nmf_options.Stated,
    reading: options.Reading,
) -> None:
    """Find H for new columns, with a saved W and under its loss, penalty and constraint.

    It writes H.csv and clusters.csv, and prints the loss of the new columns. A saved result holds neither weights nor
    your own terms, so give those again.
    """
    from dataclasses import replace

    from replication.cli import factor_files, factors, problems
    from replication.nmf.divergence import NAMES

    out, saved = out or _default_folder(file, "transformed"), factors.load(fit)
    if (out / factor_files.RESULT).exists():
        raise InputError(f"{out} holds a factorisation, whose H would be written over. Give another --out.")
    if loss and (saved.loss in NAMES or not isinstance(saved.loss, str)):
        raise InputError(f"{fit} knows its own loss, {saved.loss}. Leave --loss out.")
    stated = extended | ({"loss": loss} if loss else {})
    reading = reading | {"missing": missing, "transpose": transpose}
    factor_files.check_folder(out, factor_files.OF_H, file, *nmf_options.files_named(stated))
    found = problems.read(file, stated, saved, reading)
    problem = problems.arguments(stated, found, saved, reading)
    found, problem = problems.in_order_of(saved, str(fit), found, problem)
    mask = found.observed() if missing else None
    H, score = factors.new_coefficients(saved, found.matrix, mask, problem)
    factor_files.write_coefficients(out, replace(saved, H=H, column_labels=found.column_labels))
    if as_json:
        scores = {"loss": saved.loss, "objective": factors.finite(score.objective)}
        remarks = {"warnings": warnings.printed, "out": str(out)}
        print(json.dumps(scores | {"relative_error": score.relative_error} | remarks))
    else:
        print(factors.on_new_columns(saved, H.shape[1], *score), f"Wrote {out}.", sep="\n")


@options.reads_files
@nmf_options.extends_problem
@nmf_options.states_problem
def choose_rank(
    file: nmf_options.Matrix,
    rank: Annotated[list[str], Option("--rank", "--ranks", metavar="K,K…", help="The ranks to try: 5,10,20 or 2-8.")],
    solver: nmf_options.Solver = "auto",
    init: Annotated[str, Option(help=f"The start: one of {_STARTS}. Stability needs random.")] = "random",
    max_epochs: nmf_options.MaxEpochs = 200,
    seed: Annotated[int, Option(help="Seeds the folds and the starts.")] = 0,
    out: Annotated[Path | None, Option(help="The folder to write to; results/NAME-ranks by default.")] = None,
    as_json: options.Json = False,
    missing: options.Missing = False,
    transpose: options.Transpose = False,
    by: Annotated[
        str,
        Option(
            metavar="prediction|stability",
            help="Choose by the loss on held-out entries, or by the agreement of starts.",
        ),
    ] = "prediction",
    runs: Annotated[int | None, Option(min=2, help="For stability, the starts at each rank; 10 by default.")] = None,
    *,
    stated: nmf_options.Stated,
    extended: nmf_options.Stated,
    reading: options.Reading,
) -> None:
    """Find the smallest rank that predicts held-out entries as well as the best, but for noise.

    With --by stability, find the largest rank at which every component comes back from every start. Only that choice
    takes terms. Both write ranks.csv and a figure.
    """
    from replication import nmf, reports
    from replication.cli import factor_files, problems
    from replication.experiments.runs import loading
    from replication.nmf.solvers import SOLVERS
    from replication.reports import fit_charts

    out, ranks = out or _default_folder(file, "ranks"), nmf_options.ranks(rank)
    stated, reading = stated | extended, reading | {"missing": missing, "transpose": transpose}
    factor_files.check_folder(out, ("ranks.csv", "ranks.pdf", "ranks.png"), file, *nmf_options.files_named(stated))
    method = loading.solver(solver, SOLVERS)
    found = problems.read(file, stated, None, reading)
    arguments = problems.arguments(stated, found, None, reading)
    arguments |= {"solver": method, "init": init, "max_epochs": max_epochs, "by": by, "runs": runs}
    choice = nmf.choose_rank(found.matrix, ranks, rng=seed, mask=found.observed() if missing else None, **arguments)

    reports.tables.write_csv(out / "ranks.csv", choice.table)
    figure = fit_charts.rank_choice(choice)
    reports.save(figure, out / "ranks", f"Choosing K: {choice.rank}", f"Data: {found.title}. {choice.message}")
    if as_json:
        table = json.loads(choice.table.to_json(orient="records", double_precision=15))
        remarks = {"warnings": warnings.printed, "out": str(out)}
        print(json.dumps({"rank": choice.rank, "message": choice.message, "table": table} | remarks))
    else:
        print(choice.table.to_string(index=False), f"Choose K = {choice.rank}. {choice.message}", sep="\n")
        print(f"Wrote {out}.")
