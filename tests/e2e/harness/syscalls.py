"""The system calls that change the disk: tracing them, failing them, and judging their order."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

RENAMES = {"rename", "renameat", "renameat2"}
REMOVALS = {"unlink", "unlinkat", "rmdir"}
CREATIONS = {"open", "openat", "creat", "mkdir", "mkdirat", "link", "linkat", "symlink", "symlinkat"}
WRITES = {"write", "writev", "pwrite64", "pwritev", "ftruncate", "fallocate", "chmod", "fchmod", "fchmodat"}
SYNCS = {"fsync", "fdatasync"}
TRACED = RENAMES | REMOVALS | CREATIONS | WRITES | SYNCS | {"sync_file_range", "close"}
FAULTS = {"SIGKILL": "signal=KILL", "ENOSPC": "error=ENOSPC", "EIO": "error=EIO"}

LINE = re.compile(r"^(\w+)\((.*)\) += (.*)$", re.MULTILINE)
PATH = re.compile(r'<(/[^>]*)>(?:, "([^"]+)")?|"(/[^"]*)"')


@dataclass
class Call:
    name: str
    ordinal: int  # among the process's calls of that name, from 1
    paths: list
    arguments: str
    result: str

    def __str__(self):
        return f"{self.name}({', '.join(map(str, self.paths))})"

    @property
    def happened(self):
        return not self.result.startswith(("-", "?"))

    @property
    def struck(self):
        return self.result == "?" or "INJECTED" in self.result


def strace(log, call=None, fault=None):
    """The wrapper that logs to a file, and perhaps injects a fault in place of one call."""
    injection = [f"--inject={call.name}:{FAULTS[fault]}:when={call.ordinal}"] if call else []
    return ["strace", f"--output={log}", "--decode-fds=path", "--string-limit=0",
            f"--trace={','.join(f'?{name}' for name in sorted(TRACED))}", *injection]


def disk_calls(log, root):
    """The calls in a log that change something under root. Closing a file that was written is one."""
    calls, counts, writing = [], Counter(), set()
    for name, arguments, result in LINE.findall(log.read_text()):
        counts[name] += 1
        paths = [Path(directory, entry, absolute) for directory, entry, absolute in PATH.findall(arguments)]
        if not paths or not paths[0].is_relative_to(root):
            continue
        if name in ("open", "openat"):
            if not re.search("O_CREAT|O_WRONLY|O_RDWR", arguments):
                continue
            writing.add(paths[0])
        elif name == "close":
            if paths[0] not in writing:
                continue
            writing.remove(paths[0])
        calls.append(Call(name, counts[name], paths, arguments, result))
    return calls


def is_scratch(path):
    """Whether neither the kubelet nor a pod nor a later run would use what has this name."""
    return any(part == "staging" or part.startswith(".installer-guard.") or part.endswith(".tmp")
               for part in path.parts)


def check_order(calls, manifest_dir):
    """Fails if a power cut after any of the calls could leave something in use that is not whole.

    Returns what is still not synced at the end.
    """
    unsynced = set()  # files whose content, and directories whose entries, may be lost
    displaced_from = {}  # scratch names, and the directory in which a power cut may put them back

    def in_use():
        return sorted(path for path in unsynced if not is_scratch(path))

    def note_entry(path):
        if is_scratch(path.parent) or not is_scratch(path):
            unsynced.add(path.parent)

    for call in filter(lambda call: call.happened, calls):
        path = call.paths[0]
        if call.name in SYNCS:
            unsynced.discard(path)
            displaced_from = {name: home for name, home in displaced_from.items() if home != path}
        elif call.name in WRITES or call.name in CREATIONS:
            assert is_scratch(path) or call.name.startswith("mkdir"), f"{call} writes in place"
            if call.name in CREATIONS:
                note_entry(path)
            if is_scratch(path):
                unsynced.add(path)
        elif call.name in REMOVALS:
            assert is_scratch(path), f"{call} removes something in use"
            assert not any(map(path.is_relative_to, displaced_from)), f"{call} precedes its rename's sync"
            unsynced.discard(path)
        elif call.name in RENAMES:
            target = call.paths[1]
            if is_scratch(target):
                displaced_from[target] = path.parent
                note_entry(path)
                continue
            early = [each for each in unsynced if each.is_relative_to(path)]
            assert not early, f"{call} precedes the sync of {early}"
            assert target.parent != manifest_dir or not in_use(), f"{call} precedes the sync of {in_use()}"
            if "RENAME_EXCHANGE" in call.arguments:
                displaced_from[path] = target.parent
            note_entry(target)
    return in_use()
