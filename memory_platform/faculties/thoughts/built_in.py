"""The types and roles that every persona starts with."""

from memory_platform.schemas.thoughts import ItemType, Role

PERCEIVED = ("observation", "question", "wish")
# Thoughts of these types claim nothing, so they are never recalled.
INCONCLUSIVE = ("question", "emotion", "motive")

TYPES = tuple(
    ItemType(name, meaning, [])
    for name, meaning in {
        "observation": "Something that it was told.",
        "question": "A question, someone else's or its own.",
        "wish": "What someone says that they want or plan.",
        "utterance": "An assistant's line from imported history.",
        "emotion": "A strong push on its mood.",
        "motive": "Something that it means to bring about or prevent.",
        "inference": "What follows from something.",
        "solution": "An answer, or a thing to do.",
        "cause": "Why something came about.",
        "risk": "What could go wrong.",
    }.items()
)


def _role(
    name: str, inputs: str, output: str, threshold: float, slot: str, tasks: tuple[str, str], valence: float = 0
) -> Role:
    frames = (
        "What you have read:\n{{SLOT}}\n\nWhat you remember:\n{{memories}}\n\nOn your mind: {{input}}\n\n",
        "你读到过的：\n{{SLOT}}\n\n你记得的事：\n{{memories}}\n\n你正在想：{{input}}\n\n",
    )
    english, chinese = (frame.replace("SLOT", slot) + task for frame, task in zip(frames, tasks, strict=True))
    return Role(name, inputs.split(), output, threshold, english, chinese, valence)


ROLES = (
    _role(
        "inferrer",
        "observation wish",
        "inference",
        5,
        "knowledge",
        (
            "Put these together. In one sentence, what will happen as a result?",
            "把这些联系起来，用一句话说：接下来会怎样？",
        ),
    ),
    _role(
        "worrier",
        "observation wish inference",
        "risk",
        6,
        "knowledge",
        ("In one sentence, what is the worst harm that this could do?", "用一句话说：这件事最坏会有什么后果？"),
        valence=-0.6,
    ),
    _role(
        "solver",
        "question motive",
        "solution",
        5,
        "knowledge",
        ("In one sentence, what is the best answer, or thing to do?", "用一句话说：最好的答案或办法是什么？"),
        valence=0.4,
    ),
    _role(
        "questioner",
        "observation wish",
        "question",
        6.5,
        "warnings",
        ("Ask the one question that most needs an answer now.", "提出一个现在最需要弄清楚的问题。"),
    ),
    _role(
        "cause-analyst",
        "observation emotion",
        "cause",
        6.5,
        "causes",
        ("In one sentence, what is the likeliest cause of this?", "用一句话说：这件事最可能的原因是什么？"),
    ),
)
