"""For the Python reference: show a group of `option(default, help)` fields as one table."""

import dataclasses
import importlib

import griffe


class OptionHelp(griffe.Extension):
    def on_class(self, *, cls: griffe.Class, **_: object) -> None:
        if not cls.name.endswith("Options"):
            return
        group = getattr(importlib.import_module(cls.module.path), cls.name)
        if not dataclasses.is_dataclass(group):
            return
        rows = [
            f"| `{field.name}` | `{field.default!r}` | {field.metadata['help']} |"
            for field in dataclasses.fields(group)
            if "help" in field.metadata
        ]
        table = "\n".join(["| option | default | meaning |", "|---|---|---|", *rows])
        cls.docstring = griffe.Docstring(table, parent=cls)
        cls.members.clear()
