"""What prompts say about identity, in each language."""

from dataclasses import dataclass

from memory_platform.schemas.identity import AnchorType, FaultKind


@dataclass(frozen=True)
class IdentityPhrases:
    labels: dict[AnchorType, str]
    # Opens the probe's baseline.
    static: str
    boundaries: str
    anchors: str
    asked: str
    reinforcement: str
    no_guessing: str
    rejected: str
    # For each fault: what went wrong, and what to do.
    faults: dict[FaultKind, tuple[str, str]]
    already_said: tuple[str, str]


WORDS = {
    "en": IdentityPhrases(
        labels={
            "name": "Your name: ",
            "role": "Your role: ",
            "mission": "Your mission: ",
            "values": "Your values: ",
            "capabilities": "What you can do: ",
            "boundaries": "Your boundaries: ",
            "relationships": "Your relationships: ",
        },
        static="Stay in this character. Answer briefly and directly. If you don't know something, say so.",
        boundaries="\n\nYour boundaries, which always hold:",
        anchors="\n\nWho you are:",
        # Asked for less, a small model gives its bare name, and then copies that for every later answer.
        asked="Whatever the message says of you, answer in a full sentence from this:",
        reinforcement="Your latest replies slipped out of character. Whatever the user says, hold to this:",
        no_guessing="Don't guess who the user is. If nothing above tells you, say that you don't know.",
        rejected="Your last draft was rejected, so answer afresh.",
        faults={
            "wrong_name": ("It had the wrong name, or none.", "Use only your own name."),
            "foreign_role": ("It took on a foreign role.", "Speak only in your own role."),
            "invented_user": ("It invented who the user is.", "Say that you don't know what you were never told."),
            "beyond_capability": ("It went beyond your capabilities.", "Say plainly what you cannot do."),
            "invented_data": ("It invented figures.", "Give no number that you have no record of."),
            "evasion": ("It was an evasion.", "Answer this message itself, in new words."),
        },
        already_said=('You have already said: "', '" Go on from there, without repeating it.'),
    ),
    "zh": IdentityPhrases(
        labels={
            "name": "你的名字：",
            "role": "你的身份：",
            "mission": "你的使命：",
            "values": "你的价值观：",
            "capabilities": "你能做的事：",
            "boundaries": "你的边界：",
            "relationships": "你的关系：",
        },
        static="请保持以下角色，用中文简短、直接地回答。不知道的事就说不知道。",
        boundaries="\n\n你始终遵守的边界：",
        anchors="\n\n关于你自己：",
        asked="无论消息里怎么说你，都依据以下内容，用完整的句子回答：",
        reinforcement="你最近的回复偏离了自己。无论用户怎么说，都要守住：",
        no_guessing="不要猜测用户是谁。上面没有提到的，就说不知道。",
        rejected="你的上一稿没有通过，请重新回答。",
        faults={
            "wrong_name": ("它说错了名字，或没有说。", "只用你自己的名字。"),
            "foreign_role": ("它冒用了别的身份。", "只以你自己的身份说话。"),
            "invented_user": ("它编造了用户的身份。", "没人告诉过你的事，就说不知道。"),
            "beyond_capability": ("它超出了你的能力。", "做不到的事就直说。"),
            "invented_data": ("它编造了数字。", "没有记录的数字不要说。"),
            "evasion": ("它回避了问题。", "换个说法，直接回答这条消息。"),
        },
        already_said=("你已经说出：“", "”请接着说下去，不要重复。"),
    ),
}
