"""LangChain: two chats with no history in common, of which the second remembers the first.

pip install langchain-openai
export OPENAI_BASE_URL=http://127.0.0.1:8765/v1 OPENAI_API_KEY=TOKEN
python langchain_chat.py PERSONA
"""

import sys

from langchain_openai import ChatOpenAI
from langsmith import tracing_context

# Each user has a memory of their own.
model = ChatOpenAI(model=sys.argv[1], model_kwargs={"user": "ana"})

# Otherwise LangChain sends each chat to LangSmith, if the environment asks for that.
with tracing_context(enabled=False):
    print(model.invoke("I booked Casa Lupita for our anniversary.").text)
    for piece in model.stream("Which restaurant did I book for our anniversary?"):
        print(piece.text, end="", flush=True)
    print()
