from datetime import datetime, timedelta

import pytest

from memory_platform import ServiceError
from memory_platform.audit.heads import read_head
from memory_platform.operations import upkeep
from memory_platform.schemas.results import Outcome
from memory_platform.workers.upkeep import is_due
from tests.support.superuser import tamper
from tests.support.waiting import eventually

NOON = datetime(2026, 3, 4, 12).astimezone()


@pytest.mark.parametrize(
    ("every_hours", "ok", "hours_later", "expected"),
    [
        (24, True, 14.9, False),
        (24, True, 15, True),
        (1, True, 1, True),
        (0, True, 999, False),
        (24, False, 0.5, False),
        (24, False, 1, True),
    ],
)
def test_a_daily_job_falls_due_at_night_and_a_failed_one_within_the_hour(every_hours, ok, hours_later, expected):
    assert is_due(every_hours, Outcome(NOON, ok, ""), NOON + timedelta(hours=hours_later)) == expected


def test_up_signs_backs_up_audits_and_drills_unasked_and_once(own_platform):
    mira = own_platform.create_persona("mira")
    mira.perceive("Worth keeping.")
    own_platform.up(workers=2)
    eventually(lambda: len(own_platform.status().upkeep) == 3)
    assert {job: each.ok for job, each in own_platform.status().upkeep.items()} == dict.fromkeys(
        ["backup", "audit", "drill"], True
    )
    mira.perceive("Signed on the way down.")
    own_platform.down()
    assert [each.scheduled for each in own_platform.backups()] == [True]
    assert read_head(own_platform._installation.audit_store, mira.id).seq == mira.head


@pytest.mark.parametrize(("table", "remedy"), [("projection.message", "replay --check"), ("log.body", "verify")])
def test_a_failed_audit_shows_in_status_and_doctor(own_platform, table, remedy):
    mira = own_platform.create_persona("mira")
    mira.perceive("Original.")
    mira.catch_up()
    tamper(own_platform, mira, f"DELETE FROM {table} WHERE persona = %(p)s AND seq = 2")
    with pytest.raises(ServiceError):
        upkeep.audit(own_platform._installation)
    assert remedy in own_platform.status().upkeep["audit"].detail
    assert {check.name: check.passed for check in own_platform.doctor()}["upkeep"] is False
