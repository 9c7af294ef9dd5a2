#!/usr/bin/python3
"""Checks the shape of the C code, as docs/maintainers/architecture.md describes it. Prints each fault.

usage: layers.py [ROOT]
"""

import graphlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

# Lowest first. A file may include headers of its own layer and of those before it.
LAYERS = ["base", "codec", "model", "lint", "policy", "http", "kube", "node", "etcd", "store", "check",
          "observe", "report", "job", "cli", "commands"]
PURE_LAYERS = ["lint", "policy"]
# What would give a policy a clock or I/O. It gets the time and the evidence as arguments.
IMPURE_CALL = re.compile(r"\b([a-z]+_now|deadline_in|deadline_passed|jitter|getenv|file_read"
                         r"|input_open|f?open|f?stat|loop_\w+|signals_\w+)\(")

COMMENT_OR_LITERAL = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|' + r"'(?:\\.|[^'\\\n])*'",
                                re.DOTALL)
INCLUDE = re.compile(r'^#\s*include\s*(?:"([^"]+)"|<((?:guard|cli|commands)/[^>]+)>)', re.MULTILINE)
# clang-format starts a definition in the first column, and gives its brace a line of its own.
PUBLIC_DEFINITION = re.compile(r"^(?![^(\n]*\bstatic\b)(?!__)\w[^;(){}=#]*?\b(\w+)\([^;{}]*\)\n\{",
                               re.MULTILINE)


@dataclass
class File:
    path: Path    # from the root
    name: str     # as an #include spells it
    layer: str
    includes: list
    code: str     # without comments and literals


def read_file(root, path):
    text = (root / path).read_text()
    if path.parts[0] == "installer":
        name = Path(*path.parts[1:])
        layer = name.parts[0] if len(name.parts) > 1 else LAYERS[-1]
    else:
        name = Path("guard", *path.parts[1 if path.parts[0] == "src" else 2:])
        layer = name.parts[1]
    includes = [quoted or bracketed for quoted, bracketed in INCLUDE.findall(text)]
    # A header that lies beside its source is included by its bare name.
    includes = [str(name.parent / each) if "/" not in each else each for each in includes]
    return File(path, str(name), layer, includes, COMMENT_OR_LITERAL.sub("", text))


def check_layers(file, files):
    if file.layer not in LAYERS:
        yield f"{file.path}: {file.layer}/ is not one of the layers"
        return
    for name in file.includes:
        if name.endswith(".pb-c.h"):  # generated
            continue
        if name not in files:
            yield f"{file.path}: {name} is not one of our headers, named from its include directory"
        elif files[name].layer in LAYERS[LAYERS.index(file.layer) + 1:]:
            yield f"{file.path}: includes {name}, but {files[name].layer}/ is above {file.layer}/"
    if file.layer in PURE_LAYERS:
        for call in sorted(set(IMPURE_CALL.findall(file.code))):
            yield f"{file.path}: calls {call}(), but a policy is pure"


def check_own_header(source, files):
    header = source.name.removesuffix(".c") + ".h"
    if header not in files:  # the parts of one feature may share a header
        header = str(Path(source.name).with_name("internal.h"))
        if header not in source.includes:
            header = source.name.removesuffix(".c") + ".h"
    if header in files and header not in source.includes:
        yield f"{source.path}: does not include {header}"
    declarations = files[header].code if header in files else ""
    for function in PUBLIC_DEFINITION.findall(source.code):
        if function != "main" and not re.search(rf"\b{function}\(", declarations):
            yield f"{source.path}: {function}() is neither static nor declared in {header}"


def check_circles(files):
    try:
        graphlib.TopologicalSorter({name: file.includes for name, file in files.items()}).prepare()
    except graphlib.CycleError as error:
        yield "headers include each other: " + " -> ".join(reversed(error.args[1]))


def faults(root):
    paths = [path.relative_to(root) for top in ("include", "src", "installer")
             for path in sorted((root / top).rglob("*.[ch]"))]
    files = {file.name: file for file in (read_file(root, path) for path in paths)}
    if not files:
        yield f"{root}: has no C files"
    for file in files.values():
        yield from check_layers(file, files)
        if file.path.suffix == ".c":
            yield from check_own_header(file, files)
    yield from check_circles(files)


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
    for fault in found:
        print(fault, file=sys.stderr)
    sys.exit(1 if found else 0)
