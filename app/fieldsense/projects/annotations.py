"""Store and take back a user's answers."""

import json
from collections.abc import Sequence

from fieldsense.datasets.manifest import folded_label
from fieldsense.domains import domain_named
from fieldsense.errors import LimitError, NotFoundError, UsageError
from fieldsense.projects.project import OWN_ANNOTATIONS, Project, annotation_from
from fieldsense.projects.records import (
    Annotation,
    Answer,
    LabelCount,
    checked_label,
    checked_region,
    geometry_of,
)

MAX_LABELS = 1000
MAX_ANNOTATIONS = 100_000


def annotate(project: Project, answers: Sequence[Answer]) -> list[Annotation]:
    """Store all of the answers or none. A label takes the spelling that the project has for it."""
    added = []
    with project.writing() as db:
        counts = db.execute(
            f"SELECT label, count(*) {OWN_ANNOTATIONS} GROUP BY label", (project.id,)
        ).fetchall()
        spellings = {folded_label(label): label for label, _ in counts}
        for answer in answers:
            region = json.dumps(geometry_of(checked_region(answer, project.file(answer["file"], db))))
            if project.input != "audio" and region != "{}" and not domain_named(project.domain).maps_rasters:
                raise UsageError("a photo is labelled as a whole: give no box or polygon", "invalid_region")
            label = checked_label(answer["label"])
            fields = {
                "file": answer["file"],
                "region": region,
                "label": spellings.setdefault(folded_label(label), label),
                "present": answer.get("present", True),
            }
            row = db.execute(
                "INSERT INTO annotations VALUES (NULL, :file, :region, :label, :present)", fields
            )
            added.append(annotation_from({**fields, "id": row.lastrowid}))
        if len(spellings) > MAX_LABELS or sum(count for _, count in counts) + len(added) > MAX_ANNOTATIONS:
            raise LimitError(f"a project may have {MAX_LABELS:,} labels and {MAX_ANNOTATIONS:,} annotations")
    return added


def delete_annotation(project: Project, number: int) -> None:
    """An older answer about the same region comes back into force."""
    with project.writing() as db:
        own = f"SELECT annotations.id {OWN_ANNOTATIONS} AND annotations.id = ?"
        if not db.execute(f"DELETE FROM annotations WHERE id IN ({own})", (project.id, str(number))).rowcount:
            raise NotFoundError(f"the project has no annotation {number}", "annotation_not_found")


def label_counts(annotations: Sequence[Annotation]) -> list[LabelCount]:
    """How often, and in how many files, each label is said to be present."""
    files: dict[str, list[int]] = {each["label"]: [] for each in annotations}
    for each in annotations:
        files[each["label"]] += [each["file"]] * each["present"]
    return [
        {"label": label, "count": len(own), "files": len(set(own))} for label, own in sorted(files.items())
    ]
