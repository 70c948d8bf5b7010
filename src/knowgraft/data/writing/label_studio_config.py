"""The labelling configuration: the XML from which Label Studio builds a project's page."""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from knowgraft._support.errors import KnowgraftError
from knowgraft.data.layouts.label_studio import (
    CORRECTED_ID,
    MULTILABEL_CONTROL,
    STATUS_CONTROL,
    SUMMARY,
)
from knowgraft.data.spans import UNTYPED
from knowgraft.data.writing.marked_text import LabelForm
from knowgraft.text.assertions import STATUSES

_MARKER = "<!-- knowgraft writes this file anew with its tasks."
_NOTICE = re.compile(rf"\s*{_MARKER}.*?-->")
_MAX_CHOICES = 30
"""More labels than this are offered in a taxonomy, which can be searched."""
_UNFIT_FOR_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def path_for(tasks: Path) -> Path:
    return tasks.with_suffix(".config.xml")


def check_path(path: Path, force: bool) -> None:
    """Refuse to replace another's file, or without `force` a configuration that was edited."""
    if not path.exists():
        return
    content = path.read_text("utf-8", "replace") if path.is_file() else ""
    if _MARKER not in content:
        raise KnowgraftError(
            f"{path} is where the labelling configuration goes, but knowgraft did not write what "
            "is there. Move it, or choose another name."
        )
    if not force and content != _with_notice(_NOTICE.sub("", content)):
        raise KnowgraftError(f"{path} has been edited. Choose another name, or pass --force.")


def _with_notice(xml: str) -> str:
    """Add the comment that marks the file as knowgraft's, with a checksum that shows any edit."""
    notice = f"{_MARKER} Checksum: {zlib.crc32(xml.encode()):08x} -->"
    return xml.replace("<View>", f"<View>\n  {notice}", 1)


def xml_safe(label: str) -> str:
    """Replace the characters that XML cannot hold with spaces."""
    return _UNFIT_FOR_XML.sub(" ", label)


def control(form: LabelForm) -> tuple[str, str]:
    """Return the name and the type of the control that takes an answer about a whole text."""
    if form.kind == "number":
        return "label", "number"
    name = MULTILABEL_CONTROL if form.kind == "classes" else "label"
    return name, "taxonomy" if len(form.labels) > _MAX_CHOICES else "choices"


def configuration(form: LabelForm, labels: Mapping[str, str], is_paired: bool) -> str:
    """Return the XML. `labels` are those of the form, and any others that the tasks use."""
    view = Element("View")
    if form.kind == "spans":
        element = SubElement(view, "Labels", name="label", toName="text")
        _add_options(element, "Label", labels or {UNTYPED: ""})
    for name in ("text", "pair") if is_paired else ("text",):
        SubElement(view, "Text", name=name, value=f"${name}")
    if form.kind == "spans":
        hint = "Another id for this span, or - for none"
        attributes = {"perRegion": "true", "editable": "true", "maxSubmissions": "1", "rows": "1"}
        SubElement(view, "TextArea", attributes, name=CORRECTED_ID, toName="text", placeholder=hint)
    else:
        _add_text_control(view, form, labels)
    if form.has_statuses:
        attributes = {"perRegion": "true", "choice": "multiple", "showInline": "true"}
        boxes = SubElement(view, "Choices", attributes, name=STATUS_CONTROL, toName="text")
        _add_options(boxes, "Choice", dict.fromkeys(STATUSES, ""))
    aside = SubElement(view, "View", style="margin-top: 1em; opacity: 0.7")
    SubElement(aside, "Text", name=SUMMARY, value=f"${SUMMARY}")
    indent(view)
    return _with_notice(tostring(view, "unicode") + "\n")


def _add_text_control(view: Element, form: LabelForm, labels: Mapping[str, str]) -> None:
    name, kind = control(form)
    element = SubElement(view, kind.title(), name=name, toName="text")
    if kind == "choices":
        element.set("choice", "single" if form.kind == "class" else "multiple")
    elif kind == "taxonomy" and form.kind == "class":
        element.set("maxUsages", "1")
    _add_options(element, "Choice", labels)


def _add_options(parent: Element, tag: str, labels: Mapping[str, str]) -> None:
    """Add an option for each label. Label Studio shows its value, and stores any alias instead."""
    for label, name in labels.items():
        shown = label if name in ("", label) else f"{name} ({label})"
        # In a value, $ would refer to a field of the task.
        option = SubElement(parent, tag, value=xml_safe(shown).replace("$", "＄"))
        if option.get("value") != xml_safe(label):
            option.set("alias", xml_safe(label))
