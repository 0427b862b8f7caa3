"""Seven `model_graded_qa` scorers on a conversation file, with default settings."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import solver
from questions import MODEL, QUESTIONS, with_articles


@solver
def replay():
    """The chat has happened already, so nothing is generated."""

    async def solve(state, generate):
        state.output = ModelOutput.from_content(MODEL, state.metadata["chat"])
        return state

    return solve


chats = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
samples = [
    Sample(
        "A support chat.", metadata={"chat": "\n".join(f"{m['role']}: {with_articles(m)}" for m in chat["messages"])}
    )
    for chat in chats
]
ending = "Explain briefly, and end with 'GRADE: C' if so, 'GRADE: P' if partly, or 'GRADE: I' if not."
scorers = [model_graded_qa(instructions=f"{question} {ending}", partial_credit=True) for question in QUESTIONS.values()]
(log,) = eval(Task(samples, solver=replay(), scorer=scorers), model=f"anthropic/{MODEL}", display="none")
assert log.status == "success", log.error
assert sum(len(sample.scores) for sample in log.samples) == 7 * len(samples)
