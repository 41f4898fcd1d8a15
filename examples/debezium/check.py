#!/usr/bin/env python3
"""Compares every value of a database with its copy in Kudu.

    check.py STREAM psql [ARGUMENT...]
    check.py STREAM mariadb [ARGUMENT...] DATABASE

It prints each row that differs, and exits with 1 if one has no dead letter. It needs `gateway` on the PATH,
holds one table in memory at a time, and is meant for a source that is at rest.
"""
import base64
import collections
import datetime
import decimal
import json
import re
import struct
import subprocess
import sys

Column = collections.namedtuple("Column", "name type is_key")


def lines(*command, given=None):
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed")
    return done.stdout.splitlines()


def parse(text):
    return json.loads(text, parse_float=decimal.Decimal)


def gateway(*arguments):
    return parse(b"".join(lines("gateway", *arguments, "--json")))


class Postgres:
    COLUMNS = """select json_build_array(c.relname, a.attname, coalesce(base.typname, t.typname), coalesce(a.attnum = any(i.indkey), false))
        from pg_class c join pg_attribute a on a.attrelid = c.oid join pg_type t on t.oid = a.atttypid
        left join pg_type base on base.oid = t.typbasetype left join pg_index i on i.indrelid = c.oid and i.indisprimary
        where c.relnamespace = current_schema()::regnamespace and c.relkind = 'r' and a.attnum > 0 and not a.attisdropped
        order by c.relname, a.attnum"""
    CASTS = {"json": "::text", "jsonb": "::text", "_json": "::text[]", "_jsonb": "::text[]", "money": "::numeric"}

    def __init__(self, command):
        self.command = [*command, "-XqAt", "-v", "ON_ERROR_STOP=1"]

    def query(self, sql):
        settings = "set timezone = 'UTC'; set intervalstyle = iso_8601; set client_encoding = 'UTF8'; set bytea_output = hex; "
        return map(parse, lines(*self.command, given=(settings + sql).encode()))

    def rows(self, table, columns):
        def quote(name):
            return '"' + name.replace('"', '""') + '"'
        chosen = ", ".join(quote(c.name) + self.CASTS.get(c.type, "") for c in columns)
        return self.query(f"select to_json(r.*) from (select {chosen} from {quote(table)}) r")


class MariaDB:
    COLUMNS = """select json_array(table_name, column_name, data_type, column_key = 'PRI')
        from information_schema.columns join information_schema.tables using (table_schema, table_name)
        where table_schema = database() and table_type = 'BASE TABLE' order by table_name, ordinal_position"""

    def __init__(self, command):
        self.command = [*command, "--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4"]

    def query(self, sql):
        return map(parse, lines(*self.command, given=("set time_zone = '+00:00'; " + sql).encode()))

    def rows(self, table, columns):
        def quote(name):
            return "`" + name.replace("`", "``") + "`"

        def text(column):
            if re.search("blob|binary", column.type):
                return f"concat('\\\\x', hex({quote(column.name)}))"
            if column.type == "float":  # which is otherwise printed with six digits
                return f"cast({quote(column.name)} as double)"
            return f"convert(concat({quote(column.name)}) using utf8mb4)"
        rows = self.query(f"select json_array({', '.join(map(text, columns))}) from {quote(table)}")
        return (dict(zip((c.name for c in columns), row)) for row in rows)


NUMBERS = {"int2", "int4", "int8", "numeric", "money", "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "year"}
TIMES = {"date", "time", "timestamp", "timestamptz", "datetime"}


def meaning(value, kind):
    """Returns one form for a value of the source's type `kind`, whichever side has spelled it."""
    if value is None:
        return None
    if kind.startswith("_"):  # an array, which Kudu holds as JSON
        return tuple(meaning(item, kind[1:]) for item in (parse(value) if isinstance(value, str) else value))
    if kind in NUMBERS:
        number = decimal.Decimal(value)
        return "NaN" if number.is_nan() else number
    if kind in ("float4", "float"):
        return repr(struct.unpack("f", struct.pack("f", float(value)))[0])
    if kind in ("float8", "double"):
        return repr(float(value))
    if kind in TIMES:
        return re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", re.sub(r"(Z|\+00:00)$", "", value.replace(" ", "T")))
    if kind == "interval":
        return interval(value)
    if re.search("bytea|blob|binary", kind):
        return bytes.fromhex(value[2:]) if value.startswith("\\x") else base64.b64decode(value)
    return json.dumps(value, default=str)


def interval(text):
    """Returns the months, days and seconds of ISO 8601."""
    parts = re.fullmatch(r"P(?:(.+)Y)?(?:([^T]+)M)?(?:(.+)D)?(?:T(?:(.+)H)?(?:(.+)M)?(?:(.+)S)?)?", text).groups()
    years, months, days, hours, minutes, seconds = (decimal.Decimal(part or 0) for part in parts)
    return 12 * years + months, days, 3600 * hours + 60 * minutes + seconds


def key_of(row, key):
    return tuple(meaning(row.get(c.name), c.type) for c in key)


def keys_of_letter(letter, key):
    """A letter holds its change event, or the row that Kudu refused."""
    record = letter["record"].get("payload", letter["record"])
    is_event = "op" in record and "source" in record
    for row in (record.get("before"), record.get("after")) if is_event else (record,):
        row = dict(row or {})
        for c in key:  # an event counts days or microseconds
            if c.type in TIMES and isinstance(row.get(c.name), int):
                unit = datetime.timedelta(days=1) if c.type == "date" else datetime.timedelta(microseconds=1)
                row[c.name] = (datetime.datetime(1970, 1, 1) + row[c.name] * unit).isoformat()[:10 if c.type == "date" else None]
        yield key_of(row, key)


def differences(source_rows, kudu_rows, columns, key):
    """Yields the key of each row that differs, and how."""
    copies = {key_of(row, key): row for row in kudu_rows}
    for row in source_rows:
        copy = copies.pop(key_of(row, key), None)
        if copy is None:
            yield key_of(row, key), "is missing"
            continue
        for c in columns:
            if meaning(row[c.name], c.type) != meaning(copy.get(c.name), c.type):
                yield key_of(row, key), f"has {c.name} = {copy.get(c.name)!r:.60} for {row[c.name]!r:.60}"
                break
    for left in copies:
        yield left, "is only in Kudu"


def main(stream, *client):
    source = (MariaDB if re.search("mariadb|mysql", client[0]) else Postgres)(client)
    template = gateway("stream", "show", stream)["table"]
    made = gateway("table", "list")["tables"]
    tables = collections.defaultdict(list)
    for table, *column in source.query(source.COLUMNS):
        tables[table].append(Column(*column))
    letters = collections.defaultdict(list)
    for letter in gateway("dead-letters", "list", stream, "--limit", "0")["dead_letters"]:
        origin = letter["record"].get("payload", letter["record"]).get("source", {})  # a table that was never made is not in its letter
        letters[letter.get("table") or template.replace("${source.table}", origin.get("table", ""))].append(letter)

    rows = explained = unexplained = 0
    for table, columns in tables.items():
        copy = template.replace("${source.table}", table)
        key = [c for c in columns if c.is_key] or columns
        causes = {found: letter["message"] for letter in letters[copy] for found in keys_of_letter(letter, key)}
        truncation = next((letter["message"] for letter in letters[copy] if letter["code"] == "invalid_operation"), None)
        source_rows = list(source.rows(table, columns))
        kudu_rows = map(parse, lines("gateway", "table", "scan", copy, "--format", "jsonl") if copy in made else ())
        rows += len(source_rows)
        for found, how in differences(source_rows, kudu_rows, columns, key):
            cause = causes.get(found) or how == "is only in Kudu" and truncation
            explained, unexplained = explained + bool(cause), unexplained + (not cause)
            print(f"{table} ({', '.join(map(str, found))}) {how}: " + (f"dead letter: {cause!r:.200}" if cause else "NO DEAD LETTER"))
    print(f"{len(tables)} tables, {rows} rows: {explained} differ with a dead letter, {unexplained} without")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
