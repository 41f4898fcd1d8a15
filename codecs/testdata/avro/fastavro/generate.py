"""Writes the fixtures in this directory: pip install fastavro cramjam backports.zstd && python generate.py"""
import json
import struct
import uuid
from datetime import datetime, timezone
from decimal import Decimal

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form


def record(high):
    suit = "HEARTS" if high else "SPADES"
    last = {"tags": {}, "next": None}
    time = datetime.fromisoformat("9999-12-31T23:59:59.999999" if high else "1969-12-31T23:59:59.123456")
    millis = time.replace(microsecond=time.microsecond // 1000 * 1000)
    uid = uuid.UUID("123e4567-e89b-12d3-a456-426614174000")
    sign = "" if high else "-"
    # fastavro has no conversion for big-decimal, a fixed uuid, nanoseconds or duration, so those are given encoded.
    nanos = 1709208000_000001000
    return {
        "id": 9007199254740993 if high else -2**63, "flag": high, "small": 2**31 - 1 if high else -1,
        "single": 0.1 if high else float("nan"), "wide": 1e300 if high else -2.5, "title": '서울 "é"' if high else None,
        "blob": b"\x00\xff", "suit": suit, "code": b"ab",
        "price": Decimal(sign + "9999999999999999999999999999.9999999999"), "cents": Decimal(sign + "0.05"),
        "big": b"\x02\x0f\x02" if high else b"\x02\xf1\x02", "uid": uid, "uid16": uid.bytes,
        "day": time.date(), "clock_ms": millis.time(), "clock_us": time.time(),
        "at_ms": millis.replace(tzinfo=timezone.utc), "at_us": time.replace(tzinfo=timezone.utc), "at_ns": nanos,
        "local_ms": millis, "local_us": time, "local_ns": nanos, "span": struct.pack("<III", 1, 2, 3004),
        "either": 7 if high else "seven", "nested": {"tags": {"k": [suit, suit]}, "next": last} if high else last,
    }


with open("../all.avsc") as file:
    schema = json.load(file)
for codec in ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]:
    with open(codec + ".avro", "wb") as out:
        fastavro.writer(out, schema, [record(True), record(False)], codec=codec)
with open("../schemas.jsonl") as schemas, open("fingerprints.txt", "w") as out:
    for line in schemas:
        little_endian = fingerprint(to_parsing_canonical_form(json.loads(line)), "CRC-64-AVRO")
        print(bytes.fromhex(little_endian)[::-1].hex(), file=out)
