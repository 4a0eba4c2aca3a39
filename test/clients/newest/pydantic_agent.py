"""An agent in PydanticAI. Reads a parcel's number and state from each line, and prints the agent's last words."""

import sys

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

model = OpenAIResponsesModel("gpt-6.1-sol", provider=OpenAIProvider(base_url=sys.argv[1], api_key="sk-python"))
agent = Agent(model, instructions="You track parcels.")


@agent.tool_plain
def get_parcel(id: str) -> dict:
    return {"id": id, "state": state, "van": f"V-{int(number) + 5000}"}


@agent.tool_plain
def get_van(id: str) -> dict:
    return {"town": "Ely"}


for line in sys.stdin:
    number, state = line.split()
    print(agent.run_sync(f"Where is parcel P-{number}?").output, flush=True)
