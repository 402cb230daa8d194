"""Prints Python's timings as JSON: for each piece of work, the median milliseconds of each way to do it."""

import json
import os
import resource
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

from sortroom import append_inbox, coalesce, digest_since, read_inbox_since

cursors = json.loads(sys.argv[1])
home = Path(os.environ["SORTROOM_HOME"])


def plain_read(node, cursor=None):
    with open(home / "nodes" / node / "inbox.jsonl", encoding="utf-8") as lines:
        entries = [json.loads(line) for line in lines]
    if cursor is None:
        return entries
    return entries[next(at for at, entry in enumerate(entries) if entry["entry_id"] == cursor) + 1 :]


def plain_coalesce(entries):
    """The same text for these entries, with none of the checks for hostile ones."""
    groups = {}
    for entry in entries:
        body = "\n".join(entry["data"]["body"].split("\n")[:12])[:1000].rstrip().replace("\n", "\n    ")
        groups.setdefault(entry["from"] or "system", []).append(f"  [{entry['kind']}]\n    {body}")
    return "\n\n".join(f"From {name} — {len(lines)} updates:\n" + "\n".join(lines) for name, lines in groups.items())


def plain_digest(node):
    return plain_coalesce(plain_read(node))


def time(ways, rounds, calls=1):
    """The ways take turns, so that a change in the machine's load falls on all of them."""
    samples = {name: [] for name in ways}
    for _ in range(rounds + 1):
        for name, way in ways.items():
            start = perf_counter()
            for _ in range(calls):
                way()
            samples[name].append((perf_counter() - start) * 1000 / calls)
    return {name: median(times[1:]) for name, times in samples.items()}


def poll(node):
    return lambda: read_inbox_since(node, cursors[node])


def versus(ours, plain, given):
    return {"ours": lambda: ours(given), "plain": lambda: plain(given)}


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


# First, while the peak is still that of an idle process.
idle_mb = peak_mb()
assert len(poll("huge")()) == 5
poll_mb = peak_mb() - idle_mb

assert poll("small")() == plain_read("small", cursors["small"])
assert digest_since("small") == plain_digest("small")

entry = {"from": "builder", "tier": "normal", "kind": "message", "label": "Done", "data": {"body": "Done. " * 16}}
line = json.dumps(append_inbox("python", entry), separators=(",", ":")).encode() + b"\n"
bare = os.open(home / "bare-python", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
sync = getattr(os, "fdatasync", os.fsync)


def bare_append():
    os.write(bare, line)
    sync(bare)


timings = {
    "pollMb": poll_mb,
    "append": time({"ours": lambda: append_inbox("python", entry), "plain": bare_append}, 41, 100),
    "poll": time({node: poll(node) for node in ("small", "large", "million")}, 21, 300),
    "plainPoll": time({"plain": lambda: plain_read("large", cursors["large"])}, 3),
    "digestSmall": time(versus(digest_since, plain_digest, "small"), 21, 10),
    "digestLarge": time(versus(digest_since, plain_digest, "large"), 5),
    "coalesce": time(versus(coalesce, plain_coalesce, plain_read("small")), 21, 50),
    "readAll": time(versus(read_inbox_since, plain_read, "large"), 5),
}
print(json.dumps(timings))
