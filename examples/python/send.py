#!/usr/bin/env python3
"""Sends a JSON or Avro file as one batch, and prints its receipt.

Exits with 0 if it was accepted, 2 if it was but has dead letters, and 1 otherwise.
"""

import http.client
import itertools
import json
import os
import pathlib
import random
import sys
import time
import urllib.error
import urllib.request

URLS = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8080").split(",")
TOKEN = os.environ.get("GATEWAY_TOKEN", "")
RETRY_SECONDS = 300  # well inside the stream's dedupe_window


class NotSent(Exception):
    """The gateway refused the batch, or never confirmed it."""


def send(stream: str, key: str, body: bytes) -> dict:
    """Returns the batch's receipt. Every attempt has the same key and the same bytes."""
    headers = {
        "Idempotency-Key": key,
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": "application/octet-stream",
    }
    deadline = time.monotonic() + RETRY_SECONDS
    for url in itertools.cycle(URLS):
        request = urllib.request.Request(f"{url}/v1/streams/{stream}/records", body, headers)
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code not in (408, 429):
                raise NotSent(error.read().decode(errors="replace")) from error
            cause = error
        except (OSError, http.client.HTTPException) as error:
            cause = error
        if time.monotonic() > deadline:
            raise NotSent(f"gave up, and parts may have been accepted: {cause}") from cause
        time.sleep(random.uniform(1, 2))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(f"usage: {sys.argv[0]} STREAM KEY FILE")
    try:
        receipt = send(sys.argv[1], sys.argv[2], pathlib.Path(sys.argv[3]).read_bytes())
    except (NotSent, OSError) as failure:
        sys.exit(str(failure))
    print(json.dumps(receipt))
    sys.exit(2 if receipt["errors"] else 0)
