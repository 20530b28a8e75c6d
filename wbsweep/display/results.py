"""A ranking on the terminal."""

from collections.abc import Iterator, Sequence

from wbsweep.agent.points import flatten
from wbsweep.display.columns import Heading, show_columns, total_width
from wbsweep.display.console import Screen, facts, number, short_text
from wbsweep.display.status import STYLES
from wbsweep.launch.diff import value_text
from wbsweep.launch.winner import Winner
from wbsweep.results.table import Ranking, Row
from wbsweep.wording import plural

Column = tuple[Heading, list[str]]


def show_ranking(screen: Screen, ranking: Ranking, total: int) -> None:
    """`total` is the number of rows before the first few were chosen."""
    source = ranking.launches[0] if len(ranking.launches) == 1 else f"{len(ranking.launches)} launches"
    screen.say(f"{source}, {ranking.basis}\n")
    if not ranking.rows:
        screen.say("No trial has been planned or started yet.")
        return
    before, values = [*score_columns(ranking), *_trial_columns(ranking)], parameter_columns(ranking)
    if len(values) > 1 and total_width(*transposed([*before, *values])) > screen.width:
        values = [_as_one(values)]
    show_columns(screen, *transposed([*before, *values]), STYLES)
    if ranking.over_seeds and any(row.place is None and row.group.n for row in ranking.rows):
        screen.say("\nA point with seeds missing has no place.", "dim")
    if further := total - len(ranking.rows):
        screen.say(f"\n{plural(further, 'more row')}; --top 0 shows them all.", "dim")


def score_columns(ranking: Ranking) -> Iterator[Column]:
    rows = ranking.rows
    if ranking.metric:
        yield ("#", "right"), [str(row.place or "") for row in rows]
        yield (ranking.metric.name, "right"), [number(row.value) for row in rows]
    if ranking.grouped:
        yield ("std", "right"), ["" if row.group.std is None else f"± {row.group.std:.2g}" for row in rows]
        yield ("n", "right"), [_count(row) for row in rows]
    for name in ranking.shown:
        yield (name, "right"), [number(row.shown[name]) for row in rows]
    if len(ranking.launches) > 1 and not ranking.group_by:
        yield ("launch", "left"), [row.launch or "" for row in rows]


def parameter_columns(ranking: Ranking) -> list[Column]:
    return [
        ((name, "left"), [short_text(row.params[name]) if name in row.params else "" for row in ranking.rows])
        for name in ranking.varied
    ]


def transposed(columns: Sequence[Column]) -> tuple[list[Heading], list[tuple[str, ...]]]:
    return [heading for heading, _ in columns], list(zip(*(texts for _, texts in columns), strict=True))


def _as_one(columns: Sequence[Column]) -> Column:
    headings, rows = transposed(columns)
    pairs = (zip(headings, row, strict=True) for row in rows)
    texts = [" ".join(f"{name}={text}" for (name, _), text in each if text) for each in pairs]
    return ("parameters", "left"), texts


def _trial_columns(ranking: Ranking) -> Iterator[Column]:
    if not ranking.grouped:
        trials = [row.group.trials[0] for row in ranking.rows]
        yield ("trial", "left"), [trial.id for trial in trials]
        if any(trial.state != "done" for trial in trials):
            yield ("state", "left"), [trial.state for trial in trials]


def _count(row: Row) -> str:
    finished, all_trials = row.group.n, len(row.group.trials)
    return str(finished) if finished == all_trials else f"{finished}/{all_trials}"


def show_winner(screen: Screen, ranking: Ranking, winner: Winner) -> None:
    group, record = winner.row.group, winner.launch.record
    spread = "" if group.std is None else f" ± {number(group.std)}"
    source = f"over {plural(group.n, 'seed')}" if ranking.over_seeds else f"in trial {group.trials[0].id}"
    screen.say(f"{record.id}, {ranking.basis}")
    screen.say(f"The best is {number(group.mean)}{spread} {source}.\n", "bold green")
    table = facts()
    for name, value in flatten(group.params):
        table.add_row(name, value_text(value))
    screen.print(table)
    if winner.folder:
        screen.say(
            "\nIts folder" if len(group.trials) == 1 else "\nThe folder of its first seed", "bold cyan"
        )
        screen.say(f"  {winner.folder}")
    if winner.relaunch:
        screen.say("\nTo run it again on the same code and settings", "bold cyan")
        screen.say(f"  {winner.relaunch}")
    needs = [
        f"at commit {record.code.commit[:10]}",
        "with the launch's uncommitted.patch" * bool(record.code.dirty_files),
        f"in {record.image}" * bool(record.image),
        "after the `setup` lines" * bool(winner.launch.settings.setup),
    ]
    what = "its first seed" if len(group.trials) > 1 else "it"
    screen.say(f"\nTo run {what} by hand, {', '.join(filter(None, needs))}", "bold cyan")
    screen.file.writelines(f"  {line}\n" for line in winner.script)  # rich would turn a tab into spaces
