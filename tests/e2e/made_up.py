"""Snapshots with chosen figures, so that what a report must say follows from arithmetic."""
import json

HOSTILE_NAMES = [
    "<img src=x onerror=\"document.title='owned'\">",
    "</script><script>document.title='owned'</script>",
    "\"><svg onload=document.title='owned'>",
    "<!--<script>",
    "operator<<(std::vector<int, std::allocator<int> >&)",
    "a&amp;b",
    "計算する",
]


def amounts(seconds, error=0, source="sampled", counts_from="estimated", **counts):
    """CPU time with that 95% error, and counts that were measured over all of it."""
    time = {"sum": seconds, "variance": (error / 1.96) ** 2, "source": source}
    return {"cpu_time": time, "user_time": time,
            **{key: {"sum": count, "covered": seconds, "source": counts_from} for key, count in counts.items()}}


def function(name, seconds, error=0, module="solver", **counts):
    return {"name": name, "module": module, "amounts": amounts(seconds, error, **counts)}


def loop(name, address, seconds, line=None, module="solver", **counts):
    """A machine loop in the function of that name."""
    return {"function": name, "module": module, "path": f"/gone/{module}", "offset": hex(address),
            "address": hex(address), "depth": 1, "innermost": True, "line": line, "amounts": amounts(seconds, **counts)}


def stacks(*frames):
    """From (position of the caller or None, position of the function, own seconds)."""
    return [{"function": callee, "seconds": seconds, "samples": 100 * seconds,
             **({} if caller is None else {"caller": caller})} for caller, callee, seconds in frames]


def snapshot(seconds, functions=(), error=0, run=None, counts=None, **sections):
    total = {**amounts(seconds, error, "os", **(counts or {})), "real_time": {"sum": seconds, "source": "os"}}
    return {"format": "pftop", "version": 1,
            "run": {"command": "./solver", "host": "node1", "cpu_model": "Example CPU", "pid": 7, "launched": True,
                    "ending": "exited", "ending_code": 0, **(run or {})},
            "total": {"amounts": total}, "threads": [], "functions": list(functions), **sections}


def save(bench, name, data):
    path = bench.directory / name
    path.write_text(json.dumps(data))
    path.chmod(0o644)
    return name
