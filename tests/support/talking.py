"""One turn of chat, with the reply that the scripted model is to give."""


def say(persona, llm, message, reply="I see.", speaker="Ana", **options):
    llm.say(reply)
    return persona.chat(message, speaker=speaker, **options)
