"""Firing a role: one model call on one item, the thought made of its answer, and the events that it leaves."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from uuid import UUID

from memory_platform.errors import ModelError
from memory_platform.faculties.thoughts import prompts, queries
from memory_platform.faculties.thoughts.derivers import Attending
from memory_platform.faculties.thoughts.driver import faded
from memory_platform.faculties.thoughts.prompts import Prompting
from memory_platform.faculties.thoughts.registry import INCONCLUSIVE, Registry
from memory_platform.log import read
from memory_platform.log.append import Appended, FallenSourceError, NewEvent, append, lock_stream
from memory_platform.memory.built_in_vectors import embed_passages
from memory_platform.memory.summaries.lexicon import NEGATION, NUMBER
from memory_platform.memory.summaries.statements import clipped, content_words
from memory_platform.memory.text.passages import sentences
from memory_platform.models.chat import CUT_OFF
from memory_platform.schemas.emotion import MoodMoved
from memory_platform.schemas.events import Body
from memory_platform.schemas.thoughts import ItemAttended, Outcome, Role, RoleFired, ThoughtFormed
from memory_platform.schemas.values import storable
from memory_platform.services.database import Connection, one_row

if TYPE_CHECKING:
    from memory_platform.models.language_model import LanguageModel


_MOST_BYTES = 500
_MOST_SENTENCES = 2
_DECORATION = re.compile(r"^\s*(?:[-•>#]+|\d+[.)](?=\s))\s*|\*+|`+", re.MULTILINE)
_ENDED = re.compile(r"[.!?。！？]\W*$")
_QUOTES = '"“”「」 '
_SAME_WORDS = 0.8
_SAME_MEANING = 0.9
# Only this many earlier texts, those that share most words, are embedded to compare their meaning.
_COMPARED = 4


def thought_in(reply: str, *, was_cut: bool) -> str | None:
    """Its first sentences, without markup, a lead-in, or an end that was cut off. None if nothing is said."""
    parts = [each.strip(_QUOTES) for each in sentences(_DECORATION.sub("", storable(reply[:4_000])))]
    parts = [each for each in parts if each and not each.endswith((":", "："))]
    if was_cut and parts and not _ENDED.search(parts[-1]):
        parts = parts[:-1] or [f"{parts[0]}…"]
    text = clipped(" ".join(" ".join(parts[:_MOST_SENTENCES]).split()), _MOST_BYTES)
    return text if content_words(text) and not text.startswith(("{", "[")) else None


def is_repeat(text: str, earlier: Iterable[str]) -> bool:
    """By its words or its meaning. Another number, or a negation, makes it another thought."""
    words = set(content_words(text))

    def overlap(other: str) -> float:
        others = set(content_words(other))
        return len(words & others) / max(1, len(words | others))

    nearest = sorted({each for each in earlier if _marks(each) == _marks(text)}, key=overlap)[-_COMPARED:]
    return bool(nearest) and (overlap(nearest[-1]) >= _SAME_WORDS or _means_the_same(text, nearest))


def _marks(text: str) -> tuple[bool, set[str]]:
    return bool(NEGATION.search(text)), {each for each in NUMBER.findall(text) if each[0].isdigit()}


def _means_the_same(text: str, others: Sequence[str]) -> bool:
    own, *theirs = embed_passages([text, *others])
    return any((own @ each.T).max(axis=1).min() >= _SAME_MEANING for each in theirs)


_ACTOR = "worker:thoughts"
_COMPARED_THOUGHTS = 200
# A thought of the highest attention moves the mood by this many thousandths of what a turn does.
_MOOD_WEIGHT = 300
_MOOD_AROUSAL = 500
# From this attention, a risk gives the persona a motive, and a score from the model settles.
_PRESSING = 600

# Appends a body, with the events at these positions as its sources.
_Write = Callable[[Body, Sequence[int]], Appended]


@dataclass(frozen=True)
class Firing:
    """No connection is held while the model thinks. An answer whose sources fell meanwhile is dropped."""

    model: "LanguageModel"
    prompting: Prompting
    k: float

    def think(self, role: Role, depth: int, attending: Attending) -> None:
        prompting, settings, item = self.prompting, self.prompting.settings, self.prompting.item
        request = prompting.request(prompting.for_role(role), settings.thought_tokens)
        with self._asking(role.name):
            completion = self.model.complete(request)
        text = thought_in(completion.text, was_cut=completion.finish_reason in CUT_OFF)
        if text is None or is_repeat(text, self._earlier(role)):
            return self._log(role.name, "repeat" if text else "nothing", completion.model)
        thought = ThoughtFormed(
            type=role.output,
            text=text,
            attention=round(100 * faded(item.attention, attending.score(prompting.persona, text).attention)),
            at=settings.now(),
            cause_seq=item.seq,
            depth=depth + 1,
            role=role.name,
            model=completion.model,
            concludes=role.output not in INCONCLUSIVE,
        )
        return self._log(role.name, "thought", completion.model, lambda write: self._form(write, role, thought))

    def score(self, registry: Registry) -> None:
        prompting, item = self.prompting, self.prompting.item
        with self._asking(prompts.SCORER):
            answer, model = prompts.ask_score(self.model, prompting, registry)
        if answer is None:
            return self._log(prompts.SCORER, "nothing", model)
        type, attention = answer[0], 100 * answer[1]
        pull = attention // 10 if attention >= _PRESSING else 0
        body = ItemAttended(seq=item.seq, type=type, attention=attention, pull=pull, live=True, model=model)
        return self._log(prompts.SCORER, "thought", model, lambda write: write(body, [item.seq]))

    def propose(self, registry: Registry) -> None:
        with self._asking(prompts.PROPOSER):
            role, model = prompts.ask_proposal(self.model, self.prompting, registry)
        if role is None:
            return self._log(prompts.PROPOSER, "nothing", model)
        return self._log(prompts.PROPOSER, "thought", model, lambda write: write(role, []))

    @contextmanager
    def _asking(self, role: str) -> Iterator[None]:
        try:
            yield
        except ModelError:
            self._log(role, "failed", None)
            raise

    def _earlier(self, role: Role) -> list[str]:
        """Its own input, and the latest thoughts. A question may share its words with a statement."""
        prompting, asks = self.prompting, role.output == "question"
        with prompting.database.connection() as connection:
            latest = queries.latest_thoughts(connection, prompting.persona, _COMPARED_THOUGHTS)
        inputs = [(each.type, each.text) for each in (prompting.item, prompting.origin)]
        return [text for type, text in (*inputs, *(each[1:] for each in latest)) if (type == "question") == asks]

    def _form(self, write: _Write, role: Role, thought: ThoughtFormed) -> None:
        prompting = self.prompting
        seq = write(thought, [prompting.item.seq, *prompting.shown]).seq
        if role.valence and prompting.settings.emotion:
            valence, weight = round(1000 * role.valence), _MOOD_WEIGHT * thought.attention // 1000
            write(MoodMoved(valence=valence, arousal=_MOOD_AROUSAL, weight=weight, cause="thought"), [seq])
        if thought.type == "risk" and thought.attention >= _PRESSING:
            text = prompting.wording.motive.format(text=thought.text)
            common = {"attention": thought.attention, "at": thought.at, "depth": thought.depth}
            write(ThoughtFormed.model_validate(common | {"type": "motive", "text": text, "cause_seq": seq}), [seq])

    def _log(
        self, role: str, outcome: Outcome, model: str | None, rest: Callable[[_Write], object] | None = None
    ) -> None:
        persona, item = self.prompting.persona, self.prompting.item
        fired = RoleFired(seq=item.seq, role=role, k=round(100 * self.k), outcome=outcome, model=model)
        with suppress(FallenSourceError), self.prompting.database.transaction(persona) as connection:
            lock_stream(connection, persona)
            # After a restore, positions are used again. A proposal may be asked for any number of times.
            [epoch] = one_row(connection, "SELECT epoch FROM log.stream WHERE persona = %s", [persona])
            key = None if role == prompts.PROPOSER or outcome == "failed" else f"fired:{role}:{item.seq}:{epoch}"

            def write(body: Body, sources: Sequence[int], key: str | None = None) -> Appended:
                draft = replace(self._draft(connection, body, sources), key=key)
                return append(connection, persona, [draft], actor=_ACTOR)[0]

            if write(fired, [item.seq], key).added and rest:
                rest(write)

    def _draft(self, connection: Connection, body: Body, sources: Sequence[int]) -> NewEvent:
        """With no sources, what was in view is linked as seen, so that erasure can look for echoes of it."""
        prompting = self.prompting
        seqs = sources or [prompting.item.seq, *prompting.shown]
        events = read.by_seq(connection, prompting.persona, seqs)
        uids: list[UUID] = [events[seq].uid for seq in dict.fromkeys(seqs)]
        if not sources and any(event.json is None for event in events.values()):
            raise FallenSourceError("What the model was shown has been erased.")
        at = prompting.item.at if isinstance(body, ItemAttended) else None
        return NewEvent(body, at=at, sources=uids) if sources else NewEvent(body, saw=uids)
