"""The few words of our own in summaries and on the page, in each language."""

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
    persona_learned: str
    user_learned: str
    user_was_told: str
    era: str
    era_from: str
    era_to: str
    # For a ring that has no scene yet: its stage, motto and change, by what opened it.
    opened_by: dict[str, tuple[str, str, str]]


WORDINGS: dict[Language, SummaryWording] = {
    "en": SummaryWording(
        user="The user",
        myself="I",
        hearsay="{} (hearsay)",
        colon=": ",
        space=" ",
        dates="{} to {}",
        so_far=" (so far)",
        untitled="Passing talk",
        persona_learned="I learned from {who}: “{text}”",
        user_learned="{who} learned: “{text}”",
        user_was_told="{who} heard from me: “{text}”",
        era="Era of {count} rings: ",
        era_from="from “",
        era_to="” to “",
        opened_by={
            "axiom": ("A new axiom", "Something to hold to", "An admin approved a change to my axioms."),
            "anchor": ("A new anchor", "Not quite who I was", "My identity gained an anchor."),
            "admin": ("A new stage", "A fresh page", "An admin opened this ring."),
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
        untitled="闲谈",
        persona_learned="我从{who}得知：“{text}”",
        user_learned="{who}明白了：“{text}”",
        user_was_told="我告诉{who}：“{text}”",
        era="纪元（{count}圈年轮）：",
        era_from="从“",
        era_to="”到“",
        opened_by={
            "axiom": ("新的公理", "有了新的坚持", "管理员批准了公理的变更。"),
            "anchor": ("新的锚点", "我与从前不同", "我的身份多了一个锚点。"),
            "admin": ("新的阶段", "翻开新的一页", "管理员开启了这圈年轮。"),
        },
    ),
}


def date_range(first: str, last: str, wording: SummaryWording) -> str:
    return first if first == last else wording.dates.format(first, last)
