"""Every view and key at 80x24 and 200x60, live and from a snapshot, on a job that has something for each view."""
import re

import pytest

from harness import Snapshot, wait_until
from mpi_jobs import Mpi
from terminal import CLICK, WHEEL_DOWN, WHEEL_UP, Terminal

pytestmark = pytest.mark.parallel

# For each view with a table: its tab, a heading of its own, and a row.
TABLES = [("1 Threads", "THREAD", "every_view"), ("2 Functions", "FUNCTION", "relax"), ("3 Callers", "TOTAL%", "relax"),
          ("4 Regions", "REGION", "sweeps"), ("5 Ranks", "RANK", "0.1"), ("8 Loops", "CAUSE", "relax")]
MOVES = ["Down", "j", "NPage", "End", "G", "Up", "k", "PPage", "g", "Home"]


class SteadyTerminal(Terminal):
    """Never gives a frame that is half drawn: a whole one leaves the cursor at the start of the last line."""

    def text(self, *flags):
        def whole_frame():
            cursor = ("display-message", "-p", "#{alternate_on} #{cursor_x} #{cursor_y} #{pane_height}")
            state, _, text = self.tmux(*cursor, ";", "capture-pane", "-p", *flags).partition("\n")
            on_screen, column, row, height = map(int, state.split())
            return (not on_screen or (column, row) == (0, height - 1)) and text
        return wait_until(whole_frame, "a whole frame")


def heading_line(text, heading):
    return next(line for line in text.splitlines() if re.search(rf" {heading}(?![\w%])", line))


def whole_help(terminal):
    """Every line of it, a page at a time."""
    terminal.press("?")
    pages, first = "", 1
    while True:
        page = terminal.wait_for_match(rf"(?s)lines {first}-(\d+) of (\d+).*Esc Back")
        pages += page[0]
        last, count = int(page[1]), int(page[2])
        if last == count:
            terminal.press("Escape")
            terminal.wait_for_absence("PgDn for columns")
            return pages
        first = min(last + 1, count - (last - first))
        terminal.press("NPage")


def check_help_explains(terminal, headings):
    text = whole_help(terminal)
    for heading in headings:
        assert re.search(rf"^ (\S+ )?{re.escape(heading)}( \S+)?  +\w", text, re.MULTILINE), f"{heading} in\n{text}"
    assert "source: " in text


def walk_table(terminal, tab, heading, row):
    terminal.press(tab[0])
    text = terminal.wait_for(f"[{tab}]", heading, f" {row}", "1 of ", "Quit")
    assert all(other in text for other, _, _ in TABLES), "every tab has its name"
    check_help_explains(terminal, re.sub("[▲▼]", " ", heading_line(text, heading)).split())
    for mode in ("MEM", "PIPELINE", "OP"):
        terminal.press("m")
        terminal.wait_for(f"mode {mode}", heading)
    terminal.press(*MOVES)
    terminal.mouse(heading, WHEEL_DOWN, WHEEL_UP, WHEEL_UP)
    terminal.type("/no such row\n")
    terminal.wait_for("0 of 0")
    terminal.press("Escape")
    terminal.wait_for(f" {row}", "1 of ")
    if tab != "3 Callers":
        before = heading_line(terminal.text(), heading)
        for key, same in [("r", False), ("r", True), (">", False), ("<", True)]:
            terminal.press(key)
            terminal.wait(lambda text: (heading_line(text, heading) == before) == same, f"the order after {key}")


def walk_into_rows(terminal):
    terminal.type("1g\n")
    terminal.wait_for("Functions of every_view", "Inspect")
    terminal.type("/relax\n\n")
    terminal.wait_for("field[i] = (field[i - 1] + i) / 3;", "Assembly")
    check_help_explains(terminal, ["TIME%", "MISS%", "KIND"])
    terminal.press("n", "N", "v", *MOVES, "a")
    terminal.wait_for_absence("hottest loop")
    terminal.press("a", "Escape")
    terminal.wait_for("Filter: relax")
    terminal.press("Left", "Left")

    terminal.type("3/relax\n")
    terminal.wait_for("1 of ", "relax")
    terminal.type("r")
    terminal.wait_for(" main")
    terminal.press("Escape", "Left", "Right", "<", ">", "Escape")

    terminal.press("5")
    terminal.wait_for("[5 Ranks]")
    terminal.mouse(" 0.1 ", *CLICK, *CLICK)
    text = terminal.wait_for("MPI calls of rank 0.1", "agree_to_go_on")
    check_help_explains(terminal, re.sub("[▲▼]", " ", heading_line(text, "MSGS")).split())
    terminal.mouse("Back", *CLICK)
    terminal.wait_for("Imbalance")


def walk(terminal):
    for table in TABLES:
        walk_table(terminal, *table)
    walk_into_rows(terminal)
    terminal.mouse("8 Loops", *CLICK)
    terminal.wait_for("[8 Loops]")
    terminal.press("BTab")
    terminal.wait_for("[7 Report]", "Real Time (sec)")
    terminal.press("End")
    terminal.wait_for_absence("Real Time (sec)")
    terminal.press("Tab")
    terminal.wait_for("[8 Loops]")
    terminal.press("BTab", "C-l", "w", "w")
    terminal.wait_for("[7 Report]")


@pytest.mark.parametrize("size, then_view", [((80, 24), True), ((200, 60), False)], ids=["small", "large"])
def test_every_view_and_key(bench, toolkit, perf_events, size, then_view):
    mpi = Mpi(bench, "openmpi")
    program = toolkit.build("every_view.c", compiler="mpicc.openmpi")
    (bench.directory / "running").touch()
    terminal = SteadyTerminal(bench, *size)
    terminal.enter(f"pftop -d 0.2 -o run.json -- {' '.join(mpi.two_ranks)} {program}")
    terminal.wait_for("Regions", "Ranks", " 6 ")
    terminal.type("c3")
    terminal.wait_for("whole run", " relax")
    terminal.type("2")
    terminal.wait_for_match(r"(?s) [1-9][\d.]*s [^\n]* relax.* agree_to_go_on")
    terminal.press("Space")
    terminal.wait_for("PAUSED")
    walk(terminal)
    terminal.type("6")
    terminal.wait_for("[6 Output]", "relaxing")
    terminal.type("zs")
    assert Snapshot(bench.directory / terminal.wait_for_match(r"Wrote (\S+)")[1]).data["regions"]
    terminal.type("q")
    terminal.wait_for("since zero", "still running")
    terminal.press("Escape")
    (bench.directory / "running").unlink()
    terminal.wait_for_shell()

    if then_view:
        terminal.enter("pftop view run.json")
        terminal.wait_for("snapshot")
        walk(terminal)
        terminal.press("F10")
        terminal.wait_for_shell()
