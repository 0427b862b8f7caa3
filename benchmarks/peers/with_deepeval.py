"""Seven `ConversationalGEval` metrics on a conversation file, with default settings."""

import json
import sys
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import DisplayConfig
from deepeval.metrics import ConversationalGEval
from deepeval.models import AnthropicModel
from deepeval.test_case import ConversationalTestCase, MultiTurnParams, Turn
from questions import MODEL, QUESTIONS, with_articles

chats = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
cases = [
    ConversationalTestCase(turns=[Turn(role=m["role"], content=with_articles(m)) for m in chat["messages"]])
    for chat in chats
]
model = AnthropicModel(MODEL)
# Giving the steps spares it a call that would make them up.
metrics = [
    ConversationalGEval(
        name=name, evaluation_steps=[question], evaluation_params=[MultiTurnParams.CONTENT], model=model
    )
    for name, question in QUESTIONS.items()
]
result = evaluate(cases, metrics, display_config=DisplayConfig(show_indicator=False, print_results=False))
assert sum(metric.score is not None for case in result.test_results for metric in case.metrics_data) == 7 * len(cases)
