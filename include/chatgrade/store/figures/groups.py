"""The evaluations that may speak for the conversations which a query selects."""

from sqlalchemy import Connection, case, func, literal, or_, select, true

from chatgrade.core.statistics.sample import Sample
from chatgrade.store.figures import samples
from chatgrade.store.figures.scope import Scope, headline_weight, is_representative
from chatgrade.store.query import is_unfiltered
from chatgrade.store.tables.figures import figures
from chatgrade.store.tables.results import evaluations, members, sets

e, f, s = evaluations.c, figures.c, sets.c


def read_group(db: Connection, query: str, judge: str) -> Sample:
    """The representative evaluations among the matches, and those of any set drawn from exactly this query.

    A conversation could get in either way, so it weighs one over its chance of not being missed by both.
    """
    matches = Scope(judge=judge, query=query).any_draw()
    own = db.execute(
        select(sets).where(func.btrim(s.query_filter) == query.strip(), s.judge == judge, s.drawn > 0)
    ).all()
    if not own or is_unfiltered(query):
        return samples.read(db, matches & is_representative, headline_weight).sample

    missed = 1 - func.coalesce(1 / case((is_representative, headline_weight), else_=f.calibrated), 0)
    for row in own:
        in_pool = or_(f.completed_at.is_(None), f.completed_at <= (row.started_at or func.now()))
        in_pool &= f.completed_at >= row.completed_from if row.completed_from else true()
        in_pool &= f.completed_at < row.completed_before if row.completed_before else true()
        missed *= case((in_pool, literal(1 - row.drawn / (row.matched - row.already_evaluated))), else_=1.0)
    drawn = select(e.conversation_id).where(
        e.id == members.c.evaluation_id, members.c.set_id.in_([row.id for row in own])
    )
    weight = func.coalesce(1 / func.nullif(1 - missed, 0), f.weight)
    return samples.read(db, matches & or_(is_representative, f.conversation_id.in_(drawn)), weight).sample
