"""Exact answers for consolidation, for the scripted model to give."""

import json


def fact(text, *lines, **more):
    """It cites line 1 unless others are given."""
    return {"text": text, "lines": lines or [1]} | more


def person(id, name, relation, *lines, **more):
    return {"id": id, "name": name, "relation": relation, "lines": lines or [1]} | more


def decisions(*facts, **more):
    return json.dumps({"facts": facts} | more)


def tell(persona, llm, texts, *facts, speaker="Ana", at=None, **more):
    """One or more lines in a conversation of their own, and the model's answer to them."""
    conversation = f"talk-{persona.head}"
    for text in [texts] if isinstance(texts, str) else texts:
        persona.perceive(text, speaker=speaker, live=True, at=at, conversation=conversation)
    llm.say(decisions(*facts, **more))
    return persona.facts.extract()


def holding(persona, **when):
    return [fact.text for fact in persona.facts.list(**when)]


def shown(llm):
    """What the latest request showed of the talk and of what is known."""
    return llm.requests[-1]["messages"][-1]["content"]
