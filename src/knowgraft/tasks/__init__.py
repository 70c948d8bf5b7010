"""One file for each task: how it is encoded, decoded and scored."""

from knowgraft._support.registry import Registry
from knowgraft.tasks.base import Task
from knowgraft.tasks.choice import Choice
from knowgraft.tasks.classification import Classification
from knowgraft.tasks.entity_typing import EntityTyping
from knowgraft.tasks.multilabel import MultiLabel
from knowgraft.tasks.multiresponse import MultiResponse
from knowgraft.tasks.qa import QuestionAnswering
from knowgraft.tasks.regression import Regression
from knowgraft.tasks.relation import RelationClassification
from knowgraft.tasks.tagging import Tagging

TASKS: Registry[type[Task]] = Registry(
    "task",
    {
        "classification": Classification,
        "regression": Regression,
        "multilabel": MultiLabel,
        "choice": Choice,
        "multiresponse": MultiResponse,
        "qa": QuestionAnswering,
        "tagging": Tagging,
        "typing": EntityTyping,
        "relation": RelationClassification,
    },
)
CLASSIFYING = (Classification, MultiLabel, EntityTyping, RelationClassification)
"""The tasks whose labels may be nodes.

Subclasses do not count, because they may have other rows and targets.
"""
