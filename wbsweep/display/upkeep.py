"""What `clean` will delete and what `doctor` found."""

from rich.filesize import decimal
from rich.text import Text

from wbsweep.display.console import Screen, facts
from wbsweep.launch.clean import Cleaning
from wbsweep.targets.base import Finding
from wbsweep.wording import plural


def show_cleaning(screen: Screen, cleaning: Cleaning) -> None:
    table = facts()
    for kind, sizes in cleaning.sizes.items():
        paths = list(sizes)
        where = ", ".join(paths) if len(paths) <= 3 else f"{plural(len(paths), 'folder')} such as {paths[0]}"
        table.add_row(decimal(sum(sizes.values())), f"{kind}: {where}")
    screen.say("To delete:" if cleaning.sizes else "There is nothing to delete.")
    if cleaning.sizes:
        screen.print(table)
    for what in cleaning.spared:
        screen.say(f"Spared: {what}.")


def show_finding(screen: Screen, finding: Finding) -> None:
    mark = ("ok  ", "green") if finding.ok else ("FAIL", "bold red")
    screen.print(Text.assemble(mark, "  ", (finding.subject, "bold"), f": {finding.detail}"), soft_wrap=True)
    if not finding.ok and finding.mend:
        screen.say(f"      {finding.mend}")
