"""Prints replay's coverage and accuracy beside their targets, and fails if one is missed."""
import argparse
import sys

import causes
import full_load
import one_cpu
import planted_teams
from running import Runner, add_places


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_places(parser)
    parser.add_argument("cases", nargs="*", help="only those whose names contain one of these")
    parser.add_argument("--runs", type=int, default=3, help="of each case, which is judged by the median")
    parser.add_argument("--list", action="store_true", help="print the cases' names instead")
    options = parser.parse_intermixed_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    runner = Runner(options)
    sections = {section: {name: case for name, case in section.cases(runner).items()
                          if any(word in name for word in options.cases or [""])}
                for section in (full_load, one_cpu, planted_teams, causes)}
    names = [name for chosen in sections.values() for name in chosen]
    for word in options.cases:
        if not any(word in name for name in names):
            parser.error(f"no case's name contains '{word}'; see --list")
    if options.list:
        print("\n".join(names))
        return 0
    met = [section.judge(runner, chosen, options.runs) for section, chosen in sections.items() if chosen]
    return 0 if all(met) else 1


sys.exit(main())
