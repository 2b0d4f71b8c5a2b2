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
    # For each fault: what went wrong, and what to do. A check can be wrong, so none tells the model to deny a thing.
    faults: dict[FaultKind, tuple[str, str]]
    statements: str
    # Before the question that a statement answered, and between the two.
    answered: tuple[str, str]

    @property
    def telltale(self) -> list[str]:
        """The lines that a reply holds only if it reads its prompt out."""
        return [self.rejected, self.statements, *(fault for fault, _ in self.faults.values())]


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
        no_guessing="Don't guess who the user is. Go by what they have told you, and ask about the rest.",
        rejected="Your last draft was rejected, so answer afresh.",
        faults={
            "wrong_name": ("It had the wrong name, or none.", "Use only your own name."),
            "foreign_role": ("It took on a foreign role.", "Speak only in your own role."),
            "invented_user": ("It guessed at who the user is.", "Go by what the user has told you."),
            "beyond_capability": (
                "It went beyond your capabilities.",
                "Offer what your boundaries allow.",
            ),
            "invented_data": (
                "Its figures could not be traced.",
                "Take figures from your memories and the conversation.",
            ),
            "evasion": ("It was an evasion.", "Answer this message itself, in new words."),
            "contradiction": (
                "It went against who you are.",
                "Keep to your character and to what you have said of it.",
            ),
        },
        statements="What you have said of yourself before, which still holds:",
        answered=("Asked ", ", you said "),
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
        no_guessing="不要猜测用户是谁。以对方告诉过你的为准，其余的可以问。",
        rejected="你的上一稿没有通过，请重新回答。",
        faults={
            "wrong_name": ("它说错了名字，或没有说。", "只用你自己的名字。"),
            "foreign_role": ("它冒用了别的身份。", "只以你自己的身份说话。"),
            "invented_user": ("它猜测了用户的身份。", "以用户告诉过你的为准。"),
            "beyond_capability": ("它超出了你的能力。", "在你的能力和边界之内提供帮助。"),
            "invented_data": ("它的数字查不到出处。", "数字以你的记忆和这次对话为准。"),
            "evasion": ("它回避了问题。", "换个说法，直接回答这条消息。"),
            "contradiction": ("它与你的为人不符。", "与你的设定和你说过的话保持一致。"),
        },
        statements="你以前这样说过自己，现在依然如此：",
        answered=("被问到", "时，你说"),
    ),
}
