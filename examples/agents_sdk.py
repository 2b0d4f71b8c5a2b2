"""The OpenAI Agents SDK: a chat that calls a tool, and then a new chat that remembers it.

pip install openai-agents
export OPENAI_BASE_URL=http://127.0.0.1:8765/v1 OPENAI_API_KEY=TOKEN
python agents_sdk.py PERSONA
"""

import sys

from agents import Agent, ModelSettings, Runner, function_tool, set_tracing_disabled

# Otherwise the SDK sends each run, and your token, to OpenAI.
set_tracing_disabled(True)


@function_tool
def book_table(restaurant: str, people: int) -> str:
    """Book a table for tonight."""
    return f"Booked {restaurant} for {people} at 19:30."


# Each user has a memory of their own.
as_ana = ModelSettings(extra_args={"user": "ana"})
agent = Agent(name="Concierge", model=sys.argv[1], tools=[book_table], model_settings=as_ana)

print(Runner.run_sync(agent, "Please book Casa Lupita for two. It's our anniversary.").final_output)
print(Runner.run_sync(agent, "Which restaurant did I book for our anniversary?").final_output)
