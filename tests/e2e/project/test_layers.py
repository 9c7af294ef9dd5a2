"""The layer check of `make lint` finds each kind of fault, in a small tree that is otherwise sound."""

import sys

import pytest

from harness import ROOT
from harness.process import run

SOUND = {
    "include/guard/base/text.h": "int text_size(void);\n",
    "src/base/text.c": '#include "guard/base/text.h"\nint text_size(void)\n{\n}\n',
    "include/guard/policy/plan.h": '#include "guard/base/text.h"\n/* Unlike wall_now(), it is pure. */\n',
    "include/guard/policy/turn.h": '#include "guard/policy/plan.h"\n',
    "src/policy/plan.c": '#include "guard/policy/plan.h"\nstatic int step(void)\n{\n}\n',
    "include/guard/job/wait.h": '#include "guard/policy/turn.h"\n',
    "installer/cli/flag.h": '#include "guard/job/wait.h"\n',
    "installer/main.c": '#include "cli/flag.h"\nint main(void)\n{\n}\n',
}


def check(root, changes):
    for name, text in (SOUND | changes).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return run([sys.executable, ROOT / "tests/layers.py", root])


def test_a_sound_tree_passes(tmp_path):
    result = check(tmp_path, {})
    assert (result.code, result.stderr) == (0, "")


@pytest.mark.parametrize("name, text, said", [
    ("src/base/more.c", '#include "guard/job/wait.h"\n', "job/ is above base/"),
    ("src/base/more.c", "#include <guard/job/wait.h>\n", "job/ is above base/"),
    ("src/job/more.c", '#include "cli/flag.h"\n', "cli/ is above job/"),
    ("src/base/more.c", '#include "../job/wait.h"\n', "not one of our headers"),
    ("src/misc/more.c", "", "misc/ is not one of the layers"),
    ("include/guard/policy/plan.h", '#include "guard/policy/turn.h"\n', "include each other"),
    ("src/policy/plan.c", "", "does not include guard/policy/plan.h"),
    ("src/base/more.c", '#include "guard/base/text.h"\nint text_size(int a,\n int b)\n{\n}\n',
     "text_size() is neither static nor declared in guard/base/more.h"),
    ("src/policy/more.c", "static int age(void)\n{\n\treturn wall_now();\n}\n", "a policy is pure"),
])
def test_a_fault_is_named(tmp_path, name, text, said):
    result = check(tmp_path, {name: text})
    [line] = result.stderr.splitlines()
    assert result.code == 1 and said in line and name.rpartition("/")[2] in line
