"""A strict stand-in for the Claude Messages API on loopback, for tests and benchmarks.

It follows Anthropic's documentation and the SDK's source. It has never been compared with the live service.
"""

from .calls import Call, CutOff, Drop, Error, Expire, Hang, Refusal, Reply
from .replies import expected_score
from .server import Simulator

__all__ = ["Call", "CutOff", "Drop", "Error", "Expire", "Hang", "Refusal", "Reply", "Simulator", "expected_score"]
