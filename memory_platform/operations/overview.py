"""How every persona stands. It reads the tables as the workers have left them, and advances nothing."""

from typing import Any

from psycopg.rows import dict_row

from memory_platform.access.tokens import COVERED, Rights
from memory_platform.log.upkeep import latest_outcomes
from memory_platform.projection.presence import live_workers
from memory_platform.schemas.identity_settings import IdentitySettings
from memory_platform.schemas.overview import CONCERNS, Concern, Overview, Standing
from memory_platform.schemas.results import Progress
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, Database

_CONDITIONS: dict[Concern, str] = {
    "halted": "is_halted OR failed_derivations > 0",
    "drifting": "drifting",
    "waiting": "axioms + roles + reviews > 0",
    "due": "due > 0",
    "lagging": "lag > 0",
}
# The bodies of one type in the log of c, without a scan of the whole table.
_BODIES = """
    SELECT e.seq, b.body::json FROM log.event e,
        LATERAL (SELECT body FROM log.body WHERE (persona, seq) = (e.persona, e.seq) OFFSET 0) b
    WHERE e.persona = c.persona AND e.type = '{}' OFFSET 0
"""
_SETTING = "(array_agg(body ->> 'value' ORDER BY seq DESC) FILTER (WHERE body ->> 'key' = '{}'))[1]::float8"
_STANDINGS = f"""
    WITH covered AS (SELECT * FROM log.stream s WHERE name IS NOT NULL AND {COVERED}),
    progress AS (
        SELECT persona, max(head - seq) AS lag, bool_or(halted) AS is_halted FROM projection.progress GROUP BY persona
    ),
    attempts AS (SELECT persona, count(*) FROM projection.attempt WHERE error IS NOT NULL GROUP BY persona),
    axioms AS (
        SELECT persona, count(*) FROM projection.axiom
        WHERE coalesce(approved_seq, rejected_seq, retracted_seq) IS NULL GROUP BY persona
    ),
    roles AS (
        SELECT c.persona, count(*) FROM covered c, LATERAL ({_BODIES.format("role.defined")}) role
        WHERE %(is_auditor)s AND role.body ->> 'proposed' = 'true' AND NOT EXISTS (
            SELECT FROM ({_BODIES.format("role.decided")}) decision WHERE (decision.body ->> 'seq')::bigint = role.seq
        )
        GROUP BY c.persona
    ),
    forecasts AS (
        SELECT persona, count(*) FILTER (WHERE due_at < now()) AS due,
            count(*) FILTER (WHERE suggestion_seq IS NOT NULL OR EXISTS (
                SELECT FROM projection.forecast_evidence v
                WHERE (v.persona, v.forecast) = (f.persona, f.seq) AND state IN ('new', 'judged')
            )) AS reviews
        FROM projection.forecast f WHERE status = 'pending' GROUP BY persona
    ),
    drift AS (
        SELECT c.persona, round(total / nullif(counted, 0) / 1000.0, 3)::float8 AS mean_score,
            CASE WHEN counted = replies THEN total < round(1000 * threshold) * counted END AS drifting
        FROM covered c,
            LATERAL (
                SELECT coalesce({_SETTING.format("drift_replies")}, %(drift_replies)s)::integer AS replies,
                    coalesce({_SETTING.format("drift_threshold")}, %(drift_threshold)s) AS threshold
                FROM ({_BODIES.format("setting.changed")}) changes
            ) settings,
            LATERAL (
                SELECT count(*) AS counted, sum(score_thousandths)::numeric AS total FROM (
                    SELECT score_thousandths FROM projection.identity_check
                    WHERE persona = c.persona AND kept AND NOT retracted ORDER BY subject_seq DESC LIMIT replies
                ) latest
            ) scores
        WHERE EXISTS (SELECT FROM projection.identity_check WHERE persona = c.persona)
    ),
    standing AS MATERIALIZED (
        SELECT persona AS id, name, template, head, recorded_at AS active_at, coalesce(lag, 0) AS lag, is_halted,
            drifting, mean_score, coalesce(axioms.count, 0) AS axioms, coalesce(roles.count, 0) AS roles,
            coalesce(reviews, 0) AS reviews, coalesce(due, 0) AS due, coalesce(attempts.count, 0) AS failed_derivations
        FROM covered
        LEFT JOIN progress USING (persona) LEFT JOIN attempts USING (persona) LEFT JOIN axioms USING (persona)
        LEFT JOIN roles USING (persona) LEFT JOIN forecasts USING (persona) LEFT JOIN drift USING (persona)
    )
"""


def overview(database: Database, rights: Rights, search: str, only: Concern | None, after: str, limit: int) -> Overview:
    values = vars(rights) | IdentitySettings().model_dump()
    values |= {"search": storable(search).strip(), "after": storable(after), "most": limit + 1}
    with database.snapshot() as connection:
        rows = connection.cursor(row_factory=dict_row).execute(_page_query(only), values, prepare=False).fetchall()
        counts, found = rows[0], [row for row in rows if row["id"]]
        return Overview(
            total=counts["total"],
            concerns={concern: counts[f"all_{concern}"] for concern in CONCERNS},
            matching=counts["matching"],
            personas=[_standing(connection, row) for row in found[:limit]],
            next=found[limit - 1]["name"] if len(found) > limit else None,
            workers=live_workers(connection),
            upkeep=latest_outcomes(connection) if rights.personas is None else None,
        )


def _page_query(only: Concern | None) -> str:
    """It gives one row of counts even if no persona matches."""
    matches = f"strpos(lower(name), lower(%(search)s)) > 0 AND ({_CONDITIONS[only] if only else 'true'})"
    counts = ", ".join(f"count(*) FILTER (WHERE {holds}) AS all_{name}" for name, holds in _CONDITIONS.items())
    return f"""
        {_STANDINGS}
        SELECT counts.*, page.*,
            (SELECT coalesce(template_name, name) FROM log.stream WHERE persona = page.template) AS template_name
        FROM (SELECT count(*) AS total, count(*) FILTER (WHERE {matches}) AS matching, {counts} FROM standing) counts
        LEFT JOIN (SELECT * FROM standing WHERE {matches} AND name > %(after)s ORDER BY name LIMIT %(most)s) page
            ON true
        ORDER BY name
    """


def _standing(connection: Connection, row: dict[str, Any]) -> Standing:
    query = "SELECT name, seq, head, halted, failed_seq, error FROM projection.progress WHERE persona = %s AND halted"
    halted = sorted(connection.execute(query, [row["id"]])) if row["is_halted"] else []
    row = row | {"template": row["template_name"], "halted": [Progress(row["name"], *each) for each in halted]}
    return Standing(**{name: row[name] for name in Standing.__dataclass_fields__})
