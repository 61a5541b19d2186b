"""The rules of the house that no linter holds, over the whole package."""

import ast
import importlib
import inspect
from pathlib import Path

import streamshift
from streamshift._engine import Shell
from streamshift._engine.protocol import Layer

ROOT = Path(streamshift.__file__).parent
TREES = {path.relative_to(ROOT): ast.parse(path.read_text("utf-8")) for path in ROOT.rglob("*.py")}


def nodes(kind):
    for path, tree in TREES.items():
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


def marked(kind, *decorators):
    for path, node in nodes(kind):
        if {ast.unparse(each).split(".")[-1] for each in node.decorator_list} & {*decorators}:
            yield path, node


def public_members():
    for path in TREES:
        parts = path.parent.parts if path.stem == "__init__" else path.with_suffix("").parts
        is_room = path.stem == "__init__" or len(parts) == 1
        if is_room and not any(part.startswith("_") or part == "cli" for part in parts):
            module = importlib.import_module(".".join(["streamshift", *parts]))
            for name in getattr(module, "__all__", ()):
                yield f"{module.__name__}.{name}", getattr(module, name)


def test_each_state_has_a_written_docstring():
    states = list(marked(ast.ClassDef, "state", "layer"))
    assert len(states) > 50
    assert [f"{path}: {node.name}" for path, node in states if not ast.get_docstring(node)] == []


def test_each_public_class_and_function_has_an_example():
    members = {
        name: member.__doc__ or ""
        for name, member in public_members()
        if inspect.isclass(member) or inspect.isfunction(member)
    }
    assert len(members) > 50
    assert [name for name, text in members.items() if ">>>" not in text] == []


def test_nothing_probes_a_layer_for_what_it_has():
    """A layer declares its `Traits`. `hasattr` is for the objects of users and libraries."""
    ours = {*vars(Layer), *vars(Shell)}
    for _, node in marked(ast.ClassDef, "layer"):
        ours |= {each.target.id for each in node.body if isinstance(each, ast.AnnAssign)}
    probes = [
        (path, ast.literal_eval(call.args[1]))
        for path, call in nodes(ast.Call)
        if ast.unparse(call.func) == "hasattr" and isinstance(call.args[1], ast.Constant)
    ]
    assert [
        f"{path}: {name}"
        for path, name in probes
        if not name.startswith("__") and (name in ours or name.startswith("_"))
    ] == []


def test_no_method_of_a_layer_only_forwards_to_its_base():
    """`@layer` supplies those."""
    forwarding = []
    for path, cls in marked(ast.ClassDef, "layer"):
        for method in (each for each in cls.body if isinstance(each, ast.FunctionDef)):
            arguments = ", ".join(each.arg for each in method.args.args[1:])
            body = ast.unparse(method.body).removeprefix("return ")
            if body in (f"self.base.{method.name}({arguments})", "pass"):
                forwarding.append(f"{path}: {cls.name}.{method.name}")
    assert forwarding == []
