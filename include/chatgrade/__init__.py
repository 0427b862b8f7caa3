"""Scores a support chatbot's conversations, with reasons and checked quotes."""
