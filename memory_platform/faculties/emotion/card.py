"""The intent card: asking the weather model for one, those that need no model, and the bounds that openness sets.

Whatever goes wrong, the turn gets a card.
"""

import json
import random
import re
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator

from memory_platform.errors import ModelError
from memory_platform.faculties.emotion.dynamics import PLAIN_AROUSAL, Openness
from memory_platform.memory.language import Language
from memory_platform.models.chat import ChatMessage, ChatRequest, Sampling, defuse
from memory_platform.models.json_reply import parse_json_reply
from memory_platform.models.language_model import LanguageModel
from memory_platform.schemas.emotion import Affect, Card, CardOrigin, Mode
from memory_platform.schemas.settings import Settings
from memory_platform.schemas.values import storable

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


PROMPT_VERSION = 1
CARD_TOKENS = 50
THE_VOICE = "voice"

_ATTEMPTS = 2
_SHOWN_CHARS = 240
_FIELD_CHARS = 80
# The client's advice names the voice's variables.
_VOICE_VARIABLE = re.compile("(?<=MEMORY_PLATFORM_)LLM_(?=URL|MODEL|API_KEY)")

# The card's keys and numbers take about 35 tokens, so the grammar leaves only a few words for the rest.
_PATTERNS = {
    "en": ("^[a-z]{1,12}( [a-z]{1,12}){0,2}$", "^[a-z]{1,12}( [a-z]{1,12}){1,4}$"),
    "zh": ("^[一-龥]{2,5}$", "^[一-龥]{2,8}$"),
}
_IN_CHINESE = {"v": "愉悦", "a": "激动", "direction": "方向", "image": "画面", "breadth": "广度", "mode": "方式"}
_MODES_IN_CHINESE = {"intuition": "直觉", "analogy": "类比", "falsify": "证伪", "recall": "回忆"}
_FRAMES = {
    "en": (
        "Each entry has a mood, what was heard, and a card. The card says where memory should look next, and gives "
        "one concrete picture.\n\n",
        "Mood: {:.1f}, {:.1f}\n",
        "Lately recalled: {}\n",
        "Heard: {}\nCard:",
    ),
    "zh": (
        "每条记录有心情、听到的话和一张卡片。卡片写明接下来到记忆的哪里去找，再给出一个具体的画面。\n\n",
        "心情：{:.1f}，{:.1f}\n",
        "刚想起：{}\n",
        "听到：{}\n卡片：",
    ),
}
EXAMPLES = {
    "en": (
        (
            "The landlord is raising the rent again.",
            Card(-0.4, 0.6, "money worries", "bills on a table", 0.2, "falsify"),
        ),
        ("We swam in the lake until dark.", Card(0.6, 0.3, "summer holidays", "wet towels on grass", 0.9, "analogy")),
        ("Which day is the dentist?", Card(0.0, 0.4, "dentist appointment", "a circled date", 0.5, "recall")),
        ("I finally finished the painting!", Card(0.7, 0.7, "making art", "blue paint on fingers", 0.8, "intuition")),
    ),
    "zh": (
        ("房东又要涨房租了。", Card(-0.4, 0.6, "缺钱", "桌上的账单", 0.2, "falsify")),
        ("我们在湖里游到天黑。", Card(0.6, 0.3, "暑假", "草地上的毛巾", 0.9, "analogy")),
        ("哪天去看牙医？", Card(0.0, 0.4, "看牙", "圈出的日期", 0.5, "recall")),
        ("我终于把画画完了！", Card(0.7, 0.7, "画画", "手上的颜料", 0.8, "intuition")),
    ),
}


class _Answer(BaseModel):
    """What is accepted. The server is asked for less."""

    model_config = ConfigDict(alias_generator=_IN_CHINESE.__getitem__, validate_by_name=True, loc_by_alias=False)

    v: float = Field(ge=-1, le=1)
    a: float = Field(ge=0, le=1)
    direction: str = Field(pattern=r"\w")
    image: str
    breadth: float = Field(ge=0, le=1)
    mode: Mode

    @field_validator("mode", mode="before")
    @classmethod
    def _in_english(cls, value: object) -> object:
        return next((mode for mode, word in _MODES_IN_CHINESE.items() if value == word), value)


@dataclass(frozen=True)
class Situation:
    """All that the weather model is shown."""

    state: Affect
    # The most salient last.
    heard: str
    lately_recalled: str
    language: Language


@dataclass(frozen=True)
class Weather:
    voice: LanguageModel
    # None if the installation names no weather model.
    own: LanguageModel | None

    def is_set(self, settings: Settings) -> bool:
        return bool(self.own or settings.weather_model)

    def card(self, settings: Settings, situation: Situation, salt: str, fallback: MadeCard) -> MadeCard:
        plays_both = settings.weather_model == THE_VOICE
        model = self.voice if plays_both else self.own or self.voice
        name = settings.model if plays_both else settings.weather_model
        as_text = settings.weather_is_base and not plays_both
        sampling = Sampling(settings.weather_temperature, settings.weather_top_p, CARD_TOKENS)
        request = ChatRequest(
            _prompt(situation, as_text), sampling, salt, name or None, as_text, purpose="card", may_think=False
        )
        fault = ""
        for _ in range(_ATTEMPTS):
            try:
                completion = model.complete_guided(request, _guide(situation.language))
                card = _card_in(completion.text)
                return MadeCard(card, "model", storable(completion.model), completion.completion_tokens)
            except ValueError as error:
                fault = f"The card was malformed: {error}."
            except ModelError as error:
                fault = str(error) if model is self.voice else _VOICE_VARIABLE.sub("WEATHER_", str(error))
                break
        return fallback._replace(fault=storable(fault))


def _card_in(text: str) -> Card:
    answer = parse_json_reply(text, _Answer)
    direction, image = (one_line(storable(each), _FIELD_CHARS) for each in (answer.direction, answer.image))
    return Card(answer.v, answer.a, direction, image, answer.breadth, answer.mode)


def _prompt(situation: Situation, as_text: bool) -> tuple[ChatMessage, ...]:
    """Worked examples, which a base model goes on from and a chat model takes as earlier turns."""
    opening, mood, recalled, heard = _FRAMES[situation.language]

    def entry(state: Affect, said: str, memory: str = "") -> str:
        said, memory = (defuse(json.dumps(each, ensure_ascii=False)) if each else "" for each in (said, memory))
        recollection = recalled.format(memory) if memory else ""
        return mood.format(state.valence, state.arousal) + recollection + heard.format(said)

    messages = [ChatMessage("system", opening)]
    for said, card in EXAMPLES[situation.language]:
        answer = json.dumps(_spelled(card, situation.language), ensure_ascii=False, separators=(",", ":"))
        messages += [ChatMessage("user", entry(Affect(card.v / 2, card.a), said))]
        messages += [ChatMessage("assistant", answer + "\n\n" if as_text else answer)]
    last = entry(situation.state, situation.heard[-_SHOWN_CHARS:], situation.lately_recalled[: _SHOWN_CHARS // 2])
    return (*messages, ChatMessage("user", last))


def _spelled(card: Card, language: Language) -> dict[str, object]:
    if language == "en":
        return asdict(card)
    return {_IN_CHINESE[name]: value for name, value in (asdict(card) | {"mode": _MODES_IN_CHINESE[card.mode]}).items()}


@cache
def _guide(language: Language) -> type[BaseModel]:
    """Numbers are listed in tenths, since servers don't hold a fraction to a range, nor to a length."""

    def tenths(least: int) -> Any:
        return float, Field(json_schema_extra={"enum": [each / 10 for each in range(least, 11)]})

    direction, image = ((str, Field(pattern=pattern)) for pattern in _PATTERNS[language])
    modes = list(_MODES_IN_CHINESE if language == "en" else _MODES_IN_CHINESE.values())
    kinds = tenths(-10), tenths(0), direction, image, tenths(0), (str, Field(json_schema_extra={"enum": [*modes]}))
    fields: dict[str, Any] = dict(zip(_IN_CHINESE if language == "en" else _IN_CHINESE.values(), kinds, strict=True))
    return create_model("Card", __config__=ConfigDict(extra="forbid"), **fields)
