"""Finds messages that the log has from an export made in another time zone, whose clock times all differ."""

from collections import Counter
from collections.abc import Iterator

from memory_platform.importers.known import Known
from memory_platform.importers.staging import Staged, Staging, digest, words_key
from memory_platform.importers.tally import Tally

# Zones differ by quarters of an hour. A whole day is left out, since a daily routine would pass for it.
_SHIFTS_MINUTES = [minutes for minutes in range(-23 * 60, 23 * 60 + 1, 15) if minutes]
_SUMMER_TIME_MINUTES = 60
_RUN = 3
_RUNS_TRIED = 24


def align_clocks(known: Known, staging: Staging, file: Tally) -> list[str]:
    """Gives such messages the keys that they are stored under. Returns notes."""
    if not (file.renamable and file.naive):
        return []
    # Each stored message stands for only one of the file's.
    claimed: set[int] = set()
    unknown = 0
    for batch in staging.batches(file):
        keys = [each.key for each in batch if _has_clock_time(each)]
        used = known.used(keys)
        claimed.update(map(digest, used))
        unknown += len(keys) - len(used)
    shifts = _shifts_shown(known, _sample_runs(staging, file, claimed, unknown), claimed) if unknown else []
    if not shifts:
        return []
    before = len(claimed)
    seasonal = [shift + change for shift in shifts for change in (-_SUMMER_TIME_MINUTES, _SUMMER_TIME_MINUTES)]
    settled = {each.place for each in staging.messages(file) if digest(each.key) in claimed}
    for shift in dict.fromkeys([*shifts, *seasonal]):
        staging.revise(file, (_shifted(known, batch, shift, claimed, settled) for batch in staging.batches(file)))
    return [
        f"{len(claimed) - before:,} message(s) of {file.name} are already there with times that differ by "
        f"{abs(shifts[0]) / 60:g} hour(s), as from another time zone. --timezone names the zone of an export."
    ]


def _has_clock_time(staged: Staged) -> bool:
    # A time at the very edge of the calendar cannot be shifted.
    at = staged.perception.at
    return staged.basis == "words" and staged.perception.is_naive and at is not None and at.year > 1


def _key_at(staged: Staged, shift_minutes: int) -> str:
    occurrence = staged.key.partition(":")[0]
    return f"{occurrence}:{words_key(staged.perception, shift_minutes)}"


def _sample_runs(staging: Staging, file: Tally, claimed: set[int], unknown: int) -> Iterator[list[Staged]]:
    """Runs of messages that seem new, spread evenly from the first to the last."""
    length = min(_RUN, unknown)
    ends = {length + (unknown - length) * number // (_RUNS_TRIED - 1) for number in range(_RUNS_TRIED)}
    new = (each for each in staging.messages(file) if _has_clock_time(each) and digest(each.key) not in claimed)
    run: list[Staged] = []
    for count, each in enumerate(new, start=1):
        run = [*run, each][-length:]
        # The same words again and again prove nothing.
        if count in ends and len({said.perception.text for said in run}) > 1:
            yield run


def _shifts_shown(known: Known, runs: Iterator[list[Staged]], claimed: set[int]) -> list[int]:
    """Those at which a whole run is stored, the commonest first."""
    shown: Counter[int] = Counter()
    for run in runs:
        shifts = _SHIFTS_MINUTES
        for each in run:
            keys = {_key_at(each, shift): shift for shift in shifts}
            shifts = sorted(keys[key] for key in known.used(list(keys)) if digest(key) not in claimed)
        shown.update(shifts)
    return [shift for shift, _ in shown.most_common()]


def _shifted(known: Known, batch: list[Staged], shift: int, claimed: set[int], settled: set[str]) -> list[Staged]:
    keys = {each.place: _key_at(each, shift) for each in batch if _has_clock_time(each) and each.place not in settled}
    used = known.used(list(keys.values()))
    shifted = []
    for each in batch:
        key = keys.get(each.place, "")
        if key in used and digest(key) not in claimed:
            claimed.add(digest(key))
            settled.add(each.place)
            shifted.append(each._replace(key=key))
        else:
            shifted.append(each)
    return shifted
