"""The built-in and example plugins use only names that docs/api.md documents."""

import ast
import re
import runpy

import rofw
from helpers import ROOT

SPACES = [rofw.Subset(2, 1), rofw.Permutation(2), rofw.Named({"a": rofw.Int(0, 1)})]
SPACE_INTERFACE = (
    {name for space in SPACES for name in dir(space)},
    ["Space", "Bits", "Subset", "Integers", "Permutation", "Reals", "Named"],
)
# By the last word of a variable's name: the attributes of its presumed class, and the sections
# that document them.
INTERFACES = {
    "problem": (dir(rofw.Problem(len, SPACES[0], "min")), ["Problem"]),
    "run": (dir(rofw.Run), ["Run"]),
    "moves": (dir(rofw.Moves), ["Moves"]),
    **dict.fromkeys(["space", "box", "named"], SPACE_INTERFACE),
}


def list_attribute_uses():
    """Yield the path, the receiver's name and the attribute of each attribute that is read."""
    for path in sorted((ROOT / "plugins").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute):
                receiver = node.value.func if isinstance(node.value, ast.Call) else node.value
                name = getattr(receiver, "id", getattr(receiver, "attr", ""))
                yield path.relative_to(ROOT), name, node.attr


def test_plugins_use_only_documented_names():
    page = runpy.run_path(str(ROOT / "docs/generate.py"))["render_api"]()
    sections = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", page, re.MULTILINE | re.DOTALL))
    public_names = {*sections, *re.findall(r"^- `(\w+)`:", page, re.MULTILINE)}
    undocumented = set()
    for path, receiver, attribute in list_attribute_uses():
        attributes, titles = INTERFACES.get(receiver.rpartition("_")[2], ([], []))
        entry = rf"^(- (`\w+`, )*`{attribute}`[,:]|\*\*`\.{attribute}\b)"
        if receiver == "rofw":
            is_documented = attribute in public_names
        else:
            is_documented = attribute not in attributes or any(
                re.search(entry, sections[title], re.MULTILINE) for title in titles
            )
        if not is_documented:
            undocumented.add(f"{receiver}.{attribute} in {path}")
    assert not undocumented, "\n".join(sorted(undocumented))
