"""Start a labelling job on a table.

A job is a pool, stored in JOB and JOB.journal: keep the two together. It remembers where its
table is and how that was read, and holds no copy of it. A command that is killed or fails loses
no label; run it again.

Labels are text, unless all are whole numbers. With over two of them the default class is trees.
Ids are kept as text. Without any, rows are numbered from 0 and known by their cells alone.
Columns that the class does not read, such as free text or one that you --ignore, still appear
on sheets. A column named like label or true_label would give the answer away, so it is neither
learned from nor shown, unless you --keep it. Without --tolerance there is no verdict.
"""

import os
from argparse import Namespace
from itertools import combinations
from pathlib import Path
from typing import Any

from hypothesis_classes import Candidates, HypothesisClass
from hypothesis_classes._data import folded, spelling

from ..._pool import PoolLearner
from ..._pool.people.sheet import Terms
from ..._sheets import CsvError, TextTable, TypedTable, read_table
from ..._sheets.cells import SAFE_INTEGER
from ..._sheets.settings import BLANKS, counted, listed, option, shown
from ..._sheets.text import clean
from ..costs import COST, chosen_costs
from ..options import (
    CLASS,
    READING,
    SHARE,
    TOLERANCE,
    Option,
    build_class,
    chosen_kind,
    class_options,
    reading_settings,
    whole_number,
)
from ..output import check_output, note, print_text, show_progress
from .opened import OpenJob
from .source import Source, command, is_label_name
from .tell import tell_own_column

OPTIONS = [
    Option("file TABLE", "a CSV file, plain or gzip, or a workbook", type=Path),
    Option("--job", "the new job's file, which must not exist yet", required=True, type=Path),
    Option("--classes LABEL", "every label that a row may have; optional with --models", nargs="+"),
    Option("--id COLUMN", "the column of distinct ids (default id, if there is one)"),
    Option("--label COLUMN", "a column of existing labels to start from; it may have blanks"),
    Option("--random", "those labels are a uniformly random sample"),
    Option(
        "--models COLUMN",
        "choose among models, whose answers are in these columns (default all the others)",
        nargs="*",
    ),
    TOLERANCE,
    Option("--confidence P", "of proofs and intervals (default 0.95)", type=SHARE, default=0.95),
    Option("--seed N", "fixes the draws (default random)", type=whole_number(0)),
    COST,
    *CLASS,
    *READING,
]


def _check_arguments(args: Namespace) -> None:
    if args.models is None and args.classes is None:
        raise ValueError("name the labels, as in --classes no yes; or pass --models")
    if args.models is not None and (given := class_options(args)):
        raise ValueError(f"--models chooses among the table's columns, so {given[0]} has no use")
    if args.random and args.label is None:
        raise ValueError("--random is about labels that you hold, so it needs --label")
    if str(args.file) == "-" or (args.file.exists() and not args.file.is_file()):
        raise ValueError("every command reads the table again, so it must be a file")
    chosen_kind(args)
    _check_new(args.job)
    check_output(args.job, "--job")


def _check_new(job: Path) -> None:
    if os.path.lexists(job):
        raise FileExistsError(
            f"{job} already exists, and is left as it is: give --job a new name, or if it is "
            f"this job, go on with: {command('status', job)}"
        )


def _classes(words: list[str]) -> list[Any]:
    """The labels as typed; whole numbers if they all are, so that an exported rule gives those."""
    labels = list(map(clean, words))
    if len(labels) < 2 or not all(labels):
        raise ValueError("--classes takes two or more labels, with spaces between them")
    for one, other in combinations(labels, 2):
        # A spreadsheet would turn 01 into 1, but it keeps the case of a letter.
        if one == other or (folded(one) != folded(other) and spelling(one) == spelling(other)):
            raise ValueError(
                f"--classes has {listed([one, other])}, which a sheet could not tell apart"
            )
    whole = all(map(SAFE_INTEGER.fullmatch, labels))
    return list(map(int, labels)) if whole else labels


def _id_column(args: Namespace, text: TextTable) -> str | None:
    if args.id is not None:
        return text.find(args.id, "--id")
    found = text.matching("id")
    if len(found) == 1 and len({*text.cells(found[0], clean)} - {""}) == len(text.rows):
        text.notes.append(f"took the ids from column {shown(found[0])} (see --id)")
        return found[0]
    text.notes.append("without --id, rows are numbered from 0, and known by their cells alone")
    return None


def _label_columns(args: Namespace, typed: TypedTable, used: set[Any]) -> list[str]:
    """The columns that hold labels, or look as if they did. They would give the answer away."""
    text = typed.text
    names = [] if args.label is None else [text.find(args.label, "--label")]
    if used & {*names}:
        raise CsvError(f"--label {shown(names[0])} is also named by another option")
    for name in filter(is_label_name, text.names):
        if name not in {*names, *used}:
            names.append(name)
            if name not in typed.ignored:
                text.notes.append(
                    f"left out column {shown(name)}, which looks like labels: to start from them "
                    f"pass {option('--label', name)}, or to learn from it {option('--keep', name)}"
                )
    return names


def _choose_columns(args: Namespace, typed: TypedTable, source: Source) -> None:
    text = typed.text
    source.id = _id_column(args, text)
    models = args.models
    source.models = list(dict.fromkeys(text.find(name, "--models") for name in models or ()))
    if source.id in {*source.models, *typed.kept}:
        raise CsvError(f"column {shown(str(source.id))} holds the ids, so no rule can read it")
    used = {source.id, *source.models, *typed.kept}
    alike = {name for name in text.names if is_label_name(name) and folded(name) != "label"}
    if models == [] and len(alike := alike - {*text.matching(args.label or "")}) > 1:
        used |= alike  # beside others like it, a column such as small_label is a model's
    source.hidden = _label_columns(args, typed, used)
    others = {*filter(None, [source.id]), *source.hidden}
    if models is None:
        source.features = typed.forms(others)
    elif not source.models:
        source.models = [name for name in text.names if name not in others | typed.ignored]
        text.notes.append(f"took {listed(source.models)} as the models (see --models)")
    answers = {folded(cell) for name in source.models for cell in {*text.cells(name)}}
    if blanks := answers & source.reading.blanks(set(source.no_answer)):
        text.notes.append(f"read {listed(sorted(blanks))} as no answer (see --not-missing)")
    if models is not None and len(source.models) < 2:
        raise CsvError("--models needs two or more columns of answers")


def _class(args: Namespace, source: Source, X: Any, classes: Any) -> HypothesisClass:
    if source.models:
        try:
            return Candidates.from_predictions(X[source.models], classes)
        except ValueError as error:
            advice = "" if args.models else ". If a column is no model's, --ignore it"
            raise ValueError(f"{error}{advice}") from None
    if len(classes) > 2 and args.kind is None:  # a stump gives only two labels
        args.kind = "trees"
    # Ties go to the first column, and should not depend on the order in the file.
    return build_class(args, X[sorted(source.features, key=str.casefold)], classes)


def execute(args: Namespace) -> None:
    """Run the command."""
    _check_arguments(args)
    classes = args.classes and _classes(args.classes)
    settings = reading_settings(args)
    source = Source(settings, no_answer=sorted(BLANKS.difference(map(folded, args.classes or ()))))
    named = [*filter(None, [args.id, args.label]), *(args.models or ())]
    typed = TypedTable(read_table(args.file, named, settings), settings)
    _choose_columns(args, typed, source)
    note(*typed.text.notes)
    job = OpenJob(source, args.file, args.job)
    job.text = typed.text
    H = _class(args, source, job.X, classes)
    job.pool = pool = PoolLearner(
        H,
        job.X,
        seed=args.seed,
        ids=source.id,
        costs=chosen_costs(args, H.classes),
        tolerance=args.tolerance,
        confidence=args.confidence,
        progress=show_progress(),
    )
    if args.label is not None:
        tell_own_column(
            job, Terms(label=args.label, held=True, random=args.random, settings=settings)
        )
    job.store_source()
    _check_new(job.file)
    pool.save(job.file, journal=True)
    read = "Models:" if source.models else f"{type(H).__name__} on"
    print_text(
        f"Started {job.file}: {counted(len(job.X), 'row')}, {job.counts}, seed {pool.seed}\n"
        f"{read} {listed(source.models or source.features)}\n"
        f"Next: {command('ask', job.file, 20, '--output', 'batch.xlsx')}"
    )
