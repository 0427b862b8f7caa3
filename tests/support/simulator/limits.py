"""Rate limits: token buckets that fill continuously."""

import math
import time

from .calls import Refused

_UNLIMITED = {"requests": 10**7, "input-tokens": 10**11, "output-tokens": 10**10}


class Buckets:
    """The requests, input tokens and output tokens of one model."""

    def __init__(self):
        self._used = dict.fromkeys(_UNLIMITED, 0.0)
        self._at = time.monotonic()

    def refill(self, per_minute, burst_seconds):
        now = time.monotonic()
        self._limit = {name: limit or _UNLIMITED[name] for name, limit in zip(_UNLIMITED, per_minute, strict=True)}
        self._size = {name: max(1, limit * burst_seconds / 60) for name, limit in self._limit.items()}
        for name, limit in self._limit.items():
            self._used[name] = max(0, self._used[name] - (now - self._at) * limit / 60)
        self._at = now
        return self

    def admit(self, input_tokens):
        """A full bucket admits a request of any size and goes into debt. Output is only counted afterwards."""
        for name, amount in (("requests", 1), ("input-tokens", input_tokens), ("output-tokens", 1)):
            lack = self._used[name] + min(amount, self._size[name]) - self._size[name]
            if lack > 0:
                message = f"This request would exceed the rate limit of {self._limit[name]:,} {name} per minute."
                raise Refused(message, 429, retry_after=math.ceil(lack * 60 / self._limit[name]))
        self._used["requests"] += 1
        self._used["input-tokens"] += input_tokens

    def count_output(self, output_tokens):
        self._used["output-tokens"] += output_tokens

    def headers(self):
        headers = {}
        for name, limit in self._limit.items():
            left = max(0, int(self._size[name] - self._used[name]))
            full = time.gmtime(math.ceil(time.time() + self._used[name] * 60 / limit))
            headers[f"anthropic-ratelimit-{name}-limit"] = str(limit)
            headers[f"anthropic-ratelimit-{name}-remaining"] = str(left if name == "requests" else round(left, -3))
            headers[f"anthropic-ratelimit-{name}-reset"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", full)
        return headers
