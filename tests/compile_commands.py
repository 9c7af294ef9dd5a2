#!/usr/bin/python3
"""Prints the compilation database that clangd and other editors' tools read.

usage: compile_commands.py SOURCE... -- COMPILER FLAG...
"""

import json
import os
import sys

split = sys.argv.index("--")
sources, compiler = sys.argv[1:split], sys.argv[split + 1:]
print(json.dumps([{"directory": os.getcwd(), "file": source, "arguments": [*compiler, "-c", source]}
                  for source in sources], indent=1))
