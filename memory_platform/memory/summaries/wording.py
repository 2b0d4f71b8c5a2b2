"""The few words of our own in summaries and on the page, in each language."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory_platform.memory.language import Language


@dataclass(frozen=True)
class SummaryWording:
    user: str
    myself: str
    hearsay: str
    colon: str
    space: str
    dates: str
    so_far: str
    untitled: str
    talk_about: str
    talk_with: str
    with_whom: str
    said: str
    # In place of "my".
    owner: str
    comma: str
    last_and: str
    since_changed: str
    still_open: str
    era: str
    era_from: str
    era_to: str
    # For a ring that has no scene yet: its stage and change, by what opened it.
    opened_by: dict[str, tuple[str, str]]


WORDINGS: dict[Language, SummaryWording] = {
    "en": SummaryWording(
        user="The user",
        myself="I",
        hearsay="{} (hearsay)",
        colon=": ",
        space=" ",
        dates="{} to {}",
        so_far=" (so far)",
        untitled="Everyday talk",
        talk_about="Talk about {}",
        talk_with="Talk with {}",
        with_whom="With {}.",
        said="{who} said: “{text}”",
        owner="{}'s",
        comma=", ",
        last_and=" and ",
        since_changed=" [since changed]",
        still_open=" (still open)",
        era="Era of {count} rings: ",
        era_from="from “",
        era_to="” to “",
        opened_by={
            "axiom": ("A new axiom", "An admin approved a change to my axioms."),
            "anchor": ("A new anchor", "My identity gained an anchor."),
            "admin": ("A new stage", "An admin opened this ring."),
        },
    ),
    "zh": SummaryWording(
        user="用户",
        myself="我",
        hearsay="{}（传闻）",
        colon="：",
        space="",
        dates="{}至{}",
        so_far="（未完）",
        untitled="日常闲谈",
        talk_about="聊到{}",
        talk_with="与{}的交谈",
        with_whom="交谈者：{}。",
        said="{who}说：“{text}”",
        owner="{}的",
        comma="、",
        last_and="和",
        since_changed="［后来有变］",
        still_open="（尚未了结）",
        era="纪元（{count}圈年轮）：",
        era_from="从“",
        era_to="”到“",
        opened_by={
            "axiom": ("新的公理", "管理员批准了公理的变更。"),
            "anchor": ("新的锚点", "我的身份多了一个锚点。"),
            "admin": ("新的阶段", "管理员开启了这圈年轮。"),
        },
    ),
}


def date_range(first: str, last: str, wording: SummaryWording) -> str:
    return first if first == last else wording.dates.format(first, last)


def listed(items: Sequence[str], wording: SummaryWording) -> str:
    *others, last = items
    return wording.comma.join(others) + wording.last_and + last if others else last
