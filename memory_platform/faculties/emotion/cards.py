"""Intent cards that need no model, and the bounds that openness sets on any card."""

import random
from dataclasses import replace
from typing import NamedTuple, get_args

from memory_platform.faculties.emotion.openness import PLAIN_AROUSAL, Openness
from memory_platform.memory.language import Language
from memory_platform.schemas.emotion import Affect, Card, CardOrigin, Mode

_IMAGE_CHARS = 60
_DIRECTION_CHARS = 80
_NOISE = {
    "en": (
        "anchor attic bridge candle chalk circus copper desert engine feather ferry garden glacier hammer harvest "
        "island kitchen ladder lantern market mirror needle orchard parcel pepper pillow river saddle school shadow "
        "station thunder ticket tunnel velvet violin wedding whistle window winter"
    ),
    "zh": (
        "船锚 阁楼 桥梁 蜡烛 粉笔 马戏 铜器 沙漠 引擎 羽毛 渡船 花园 冰川 锤子 收成 海岛 厨房 梯子 灯笼 集市 "
        "镜子 针线 果园 包裹 胡椒 枕头 河流 马鞍 学校 影子 车站 雷声 车票 隧道 丝绒 提琴 婚礼 口哨 窗户 冬天"
    ),
}


class MadeCard(NamedTuple):
    card: Card
    origin: CardOrigin
    model: str | None = None
    tokens: int | None = None
    # Why a model's card was not used.
    fault: str | None = None


def computed_card(state: Affect, most_salient: str) -> MadeCard:
    """It has no direction of its own: recall follows what was heard."""
    openness = Openness.of(state)
    image = one_line(most_salient, _IMAGE_CHARS)
    return MadeCard(Card(state.valence, state.arousal, "", image, openness.breadth, openness.modes[0]), "computed")


def empty_card() -> MadeCard:
    return MadeCard(Card(0, PLAIN_AROUSAL, "", "", 0, "recall"), "empty")


def noise_card(chance: random.Random, language: Language) -> MadeCard:
    direction, image = (" ".join(chance.sample(_NOISE[language].split(), count)) for count in (2, 4))
    card = Card(
        chance.uniform(-1, 1), chance.random(), direction, image, chance.random(), chance.choice(get_args(Mode))
    )
    return MadeCard(card, "noise")


def summary_card(state: Affect, last_words: str) -> MadeCard:
    """The voice's own last words stand where the weather's would."""
    card = replace(computed_card(state, last_words).card, direction=one_line(last_words, _DIRECTION_CHARS))
    return MadeCard(card, "summary")


def bounded(card: Card, openness: Openness) -> Card:
    mode = card.mode if card.mode in openness.modes else openness.modes[0]
    return replace(card, breadth=min(card.breadth, openness.breadth), mode=mode)


def one_line(text: str, most_chars: int) -> str:
    return " ".join(text[: 4 * most_chars].split())[:most_chars].rstrip()
