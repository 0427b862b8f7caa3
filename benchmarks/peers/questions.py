"""What both peers are asked: chatgrade's seven questions, without its rubrics."""

MODEL = "claude-sonnet-5-6"
QUESTIONS = {
    "coherence": "Are the bot's replies logical and well organised?",
    "conciseness": "Are the bot's replies free of padding and repetition?",
    "context_retention": "Does the bot remember and use what was said earlier?",
    "slot_filling": "Does the bot take the values it needs from the user's answers?",
    "intent_accuracy": "Does the bot grasp what the user wants?",
    "smooth_flow": "Does the chat make progress, without loops or dead ends?",
    "truthfulness": "Is what the bot says supported by the chat and the cited sources?",
}


def with_articles(message):
    """Every skill sees the articles, as in chatgrade."""
    return "\n".join([message["content"], *(f"{a['title']}\n{a['body']}" for a in message.get("articles", ()))])
