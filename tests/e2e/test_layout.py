"""The table of directories in docs/architecture.md is complete, and the includes keep to its order."""
import pathlib
import re

ROOT = pathlib.Path(__file__).parents[2]
LAYERS = re.findall(r"^\| `((?:src|collectors|config|ui)[a-z/]*)` \|", (ROOT / "docs/architecture.md").read_text(),
                    re.MULTILINE)


def layer_of(path):
    directory = "/".join(path.relative_to(ROOT).parent.parts[:2])
    assert directory in LAYERS, f"{directory} is not in the table"
    return LAYERS.index(directory)


def included_by(source):
    for name in re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE):
        yield from [path for path in (ROOT / name, ROOT / "src" / name) if path.exists()]


def test_directories_use_only_those_above_them():
    sources = [path for top in ("src", "collectors", "config", "ui") for path in (ROOT / top).rglob("*.[ch]")]
    uses = [(source, header) for source in sources for header in included_by(source)]
    assert len(uses) > len(sources)
    assert [(str(source), str(header)) for source, header in uses if layer_of(header) > layer_of(source)] == []
