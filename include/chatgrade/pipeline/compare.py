"""Compares the conversations that two queries select."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from chatgrade.core.errors import InputError
from chatgrade.core.statistics.comparison import MIN_SCORED, Comparison, compare
from chatgrade.core.statistics.sample import Sample, Version
from chatgrade.store.figures.groups import read_group
from chatgrade.store.figures.overview import judges


class MixedVersions(InputError):
    def __init__(self, versions: list[Version]) -> None:
        names = "; ".join(map(str, versions))
        super().__init__(
            f"The groups were scored with different models or rubrics ({names}), which would pass for a change in the "
            "bot. Keep to one rubric version, or evaluate both groups anew with --force."
        )
        self.rubrics = sorted({version.rubric for version in versions})


@dataclass(frozen=True)
class Compared:
    before: Sample
    after: Sample
    version: Version
    result: Comparison


def compare_groups(db: Connection, before: str, after: str, judge: str, rubric: str | None = None) -> Compared:
    old, new = (_group(db, query, judge, rubric) for query in (before, after))
    if shared := int(np.isin(old.ids, new.ids).sum()):
        raise InputError(f"{shared:,} evaluated conversations match both queries. The groups must not overlap.")
    versions = sorted({*old.versions_used(), *new.versions_used()})
    if len(versions) > 1:
        raise MixedVersions(versions)
    return Compared(old, new, versions[0], compare(old, new))


def _group(db: Connection, query: str, judge: str, rubric: str | None) -> Sample:
    sample = read_group(db, query, judge)
    if rubric:
        sample = sample.judged_by(*(version for version in sample.version_names if version.rubric == rubric))
    if sample.scored >= MIN_SCORED:
        return sample
    others = [name for name in judges(db) if name != judge and read_group(db, query, name).scored >= MIN_SCORED]
    scorer = f"the {judge} judge" + (f" with rubrics {rubric}" if rubric else "")
    raise InputError(
        f"`{query}` has {sample.scored} usable scores from {scorer}, and a comparison needs {MIN_SCORED}. "
        + (f"The {others[0]} judge has scored it, but judges are never compared with each other. " if others else "")
        + "Run an evaluation set with exactly this query."
    )
