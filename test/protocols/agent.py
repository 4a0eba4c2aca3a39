"""A tool loop on Python's openai package. Warms up, then prints a usual and an odd run, whole and streamed."""

import itertools
import json
import sys
import time

from openai import OpenAI
from openai.lib.streaming.chat import ChatCompletionStreamState

client = OpenAI(base_url=sys.argv[1], api_key="sk-python", max_retries=0)
schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
tools = [{"type": "function", "function": {"name": name, "parameters": schema}} for name in ("get_parcel", "get_van")]
numbers = itertools.count(1000)


def ask(messages, stream):
    if not stream:
        raw = client.chat.completions.with_raw_response.create(model="gpt-test", messages=messages, tools=tools)
        return raw.parse().choices[0].message, raw.headers["x-wellworn"]
    chunks = client.chat.completions.create(model="gpt-test", messages=messages, tools=tools, stream=True)
    state = ChatCompletionStreamState()
    for chunk in chunks:
        state.handle_chunk(chunk)
    return state.get_final_completion().choices[0].message, chunks.response.headers["x-wellworn"]


def run(state, stream):
    number = next(numbers)
    results = {"get_parcel": {"state": state, "van": f"V-{number + 5000}"}, "get_van": {"town": "Ely"}}
    messages, outcomes = [{"role": "user", "content": f"Where is parcel P-{number}?"}], []
    while True:
        message, outcome = ask(messages, stream)
        outcomes.append(outcome)
        if not message.tool_calls:
            return message.content, outcomes
        call = message.tool_calls[0]
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": json.dumps(results[call.function.name])}]


for attempt in range(1000):
    if set(run("moving", attempt % 2 == 1)[1]) == {"served"}:
        break
    time.sleep(0.05)

print(json.dumps([run(state, stream) for stream in (False, True) for state in ("moving", "lost")]))
