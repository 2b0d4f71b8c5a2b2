"""Which tick is due: a function of the time since the persona was last spoken to."""

from datetime import datetime

from memory_platform.schemas.engine import Clock, Pace, Tuning
from memory_platform.schemas.settings import Settings


def tuning_of(settings: Settings) -> Tuning:
    return Tuning(**{name: getattr(settings, f"engine_{name}") for name in Tuning.model_fields})


def tick_due(clock: Clock, tuning: Tuning, now: datetime) -> int:
    silence_s = max(0.0, min((now - clock.heard_at).total_seconds(), tuning.dormant_days * 86_400))
    brisk_s = min(silence_s, tuning.quiet_minutes * 60)
    return clock.tick_then + int(brisk_s / tuning.tick_s) + int((silence_s - brisk_s) / tuning.quiet_tick_s)


def pace_of(clock: Clock, tuning: Tuning, now: datetime) -> Pace:
    silence_s = (now - clock.heard_at).total_seconds()
    if silence_s >= tuning.dormant_days * 86_400:
        return "dormant"
    return "conversation" if silence_s < tuning.quiet_minutes * 60 else "quiet"


def shifted(clock: Clock, ticks: int) -> Clock:
    return Clock(heard_at=clock.heard_at, tick_then=clock.tick_then + ticks)
