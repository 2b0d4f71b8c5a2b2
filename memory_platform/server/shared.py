"""What the requests of one server process share."""

import threading
from dataclasses import dataclass, field

from memory_platform.api.platform import Platform
from memory_platform.server.admission import Admission
from memory_platform.server.metrics import Metrics
from memory_platform.server.streaming import Places


@dataclass(frozen=True)
class Shared:
    platform: Platform
    admission: Admission
    metrics: Metrics
    stopping: threading.Event
    turns: Places = field(default_factory=lambda: Places("turns"))
    followers: Places = field(default_factory=lambda: Places("event streams"))
