"""All that a persona holds, or holds about one user, as Markdown for people to read. Nothing reads it back."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memory_platform.log.left_alone import left_alone
from memory_platform.log.settings import settings_with_sources
from memory_platform.memory.facts.people import read_noted_people
from memory_platform.memory.facts.queries import FactFilter, read_facts
from memory_platform.schemas.settings import Settings
from memory_platform.services.database import Connection

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LEFT_ALONE = " *(left alone)*"
_LEVEL_WITHIN = 0.15
_STIRRED_FROM = 0.5


def as_markdown(connection: Connection, persona: UUID, name: str, own: Collection[int] | None = None) -> Iterator[str]:
    """The caller has a transaction open. With `own`, only those events, and what was made from them alone."""
    settings, changed = settings_with_sources(connection, persona)
    yield f"# {_inline(name)}\n\n"
    yield f"Times are in {_inline(settings.timezone)}. A number is the event's position in the log.\n"
    if changed and own is None:
        yield "\n## Settings\n\n"
        yield from (f"- {_inline(key)}: {_inline(str(getattr(settings, key, '')))}\n" for key in sorted(changed))
    held = _Held(connection, persona, name, settings, own, left_alone(connection, persona))
    sections = {
        "Facts": held.facts(),
        "People": held.people(),
        "Stages of the life": held.stages(),
        "Summaries of conversations": held.summaries(),
        "Inferred moods": held.moods(),
        "Conclusions and forecasts": held.inferences(),
    }
    for heading, section in sections.items():
        if lines := list(section):
            yield f"\n## {heading}\n\n"
            yield from lines
    yield "\n## Messages\n"
    yield from held.messages()


@dataclass(frozen=True)
class _Held:
    connection: Connection
    persona: UUID
    name: str
    settings: Settings
    own: Collection[int] | None
    left_alone: Collection[int]

    def facts(self) -> Iterator[str]:
        for fact in read_facts(self.connection, self.persona, FactFilter(with_left_alone=True)):
            if self.own is None or fact.id in self.own:
                days = " to ".join(self._day(each) for each in (fact.valid_from, fact.valid_to) if each)
                yield f"- **{_inline(fact.subject)}**, from {days} ({fact.id}): {self._marked(fact.id, fact.text)}\n"

    def people(self) -> Iterator[str]:
        for person, note_seqs in read_noted_people(self.connection, self.persona, with_left_alone=True):
            if all(map(self._rests_on_own, note_seqs)):
                names, relation = (
                    _inline(", ".join([person.name, *person.aliases])),
                    _inline(person.relation or "known"),
                )
                mark = _LEFT_ALONE if all(seq in self.left_alone for seq in note_seqs) else ""
                yield f"- **{names}** ({person.id}): {relation} to {_inline(person.subject)}{mark}\n"

    def stages(self) -> Iterator[str]:
        """They tell of the whole log, so one user among several isn't shown them."""
        query = "SELECT started_at, stage, change FROM memory.rings WHERE persona = %s AND stage <> '' ORDER BY number"
        for started_at, stage, change in self.connection.execute(query, [self.name]) if self.own is None else ():
            yield f"- From {self._day(started_at)}, **{_inline(stage)}**: {_inline(change or '')}\n"

    def summaries(self) -> Iterator[str]:
        rows = self.connection.execute(
            """
            SELECT started_at, summary, ARRAY(
                SELECT seq FROM projection.scene_message WHERE persona = %s AND scene = number AND %s
            )
            FROM memory.scenes WHERE persona = %s AND summary <> '' ORDER BY started_at
            """,
            [self.persona, self.own is not None, self.name],
        )
        for started_at, summary, seqs in rows:
            if self.own is None or all(seq in self.own for seq in seqs):
                yield f"- {self._day(started_at)}: {_inline(summary)}\n"

    def moods(self) -> Iterator[str]:
        rows = self.connection.execute(
            """
            SELECT m.at, m.speaker, a.valence / 1000::float8, a.arousal / 1000::float8, m.seq
            FROM projection.appraisal a,
                LATERAL (SELECT * FROM projection.message WHERE (persona, seq) = (a.persona, a.seq) OFFSET 0) m
            WHERE a.persona = %s AND m.role = 'user' AND m.retracted_seq IS NULL ORDER BY m.at
            """,
            [self.persona],
        )
        days: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for at, speaker, valence, arousal, seq in rows:
            if self.own is None or seq in self.own:
                days.setdefault((self._day(at), speaker or "user"), []).append((valence, arousal))
        if days:
            yield "A program's guess from the wording of each message, averaged by day. It is often wrong.\n\n"
            yield "| day | speaker | messages | seemed | valence, -1 to 1 | arousal, 0 to 1 |\n"
            yield "|---|---|---|---|---|---|\n"
        for (day, speaker), felt in days.items():
            valence, arousal = (sum(each) / len(felt) for each in zip(*felt, strict=True))
            tone = "level" if abs(valence) < _LEVEL_WITHIN else "pleased" if valence > 0 else "low"
            seemed = f"{tone}, {'stirred' if arousal >= _STIRRED_FROM else 'calm'}"
            yield f"| {day} | {_inline(speaker)} | {len(felt)} | {seemed} | {valence:+.2f} | {arousal:.2f} |\n"

    def inferences(self) -> Iterator[str]:
        rows = self.connection.execute(
            """
            SELECT seq, at, 'thought', text FROM memory.thoughts WHERE persona = %(name)s AND role IS NOT NULL
            UNION ALL
            SELECT seq, created_at, 'forecast, ' || status, conclusion FROM memory.forecasts WHERE persona = %(name)s
            ORDER BY 1
            """,
            {"name": self.name},
        )
        for seq, at, kind, text in rows.fetchall():
            if text and self._rests_on_own(seq):
                yield f"- {self._day(at)}, {kind} ({seq}): {self._marked(seq, text)}\n"

    def messages(self) -> Iterator[str]:
        last_heading = None
        with self.connection.cursor("messages") as rows:
            rows.execute(
                """
                SELECT seq, at, conversation, coalesce(speaker, role), text FROM projection.message
                WHERE persona = %s AND retracted_seq IS NULL ORDER BY at, seq
                """,
                [self.persona],
            )
            for seq, at, conversation, speaker, text in rows:
                if self.own is not None and seq not in self.own:
                    continue
                heading = f"\n### {self._day(at)}, {_inline(conversation)}\n"
                if heading != last_heading:
                    last_heading = heading
                    yield heading
                quote = "".join(f"> {_plain(line)}\n" for line in text.splitlines())
                mark = _LEFT_ALONE if seq in self.left_alone else ""
                yield f"\n**{_inline(speaker)}**, {at.astimezone(self.settings.zone):%H:%M} ({seq}){mark}\n{quote}"
        query = "SELECT seq FROM projection.message WHERE persona = %s AND retracted_seq IS NOT NULL"
        retracted = [seq for (seq,) in self.connection.execute(query, [self.persona])]
        if count := sum(self.own is None or seq in self.own for seq in retracted):
            yield f"\n{count:,} more message(s) were edited away or retracted. They are held until erased.\n"

    def _rests_on_own(self, seq: int) -> bool:
        if self.own is None:
            return True
        query = "SELECT log.seq_of(persona, unnest(sources)) FROM log.event WHERE persona = %s AND seq = %s"
        sources = [source for (source,) in self.connection.execute(query, [self.persona, seq])]
        return bool(sources) and all(source in self.own for source in sources)

    def _day(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.settings.zone):%Y-%m-%d}"

    def _marked(self, seq: int, text: str) -> str:
        return _inline(text) + (_LEFT_ALONE if seq in self.left_alone else "")


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _CONTROLS.sub("", text))


def _inline(text: str) -> str:
    return _plain(" ".join(text.split()))
