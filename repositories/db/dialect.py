"""Holds the few pieces of SQL that differ between the engines: locking, full-text search, and list parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import orjson


@dataclass(frozen=True, slots=True)
class SqlDialect:
    """One engine's form of the SQL fragments that are not portable. Those with braces are for `str.format`."""

    name: str
    skip_locked: str  # ends a SELECT of rows that are about to be claimed
    listed: str  # the table `listed`, whose `value`s are the integers in this parameter, which `as_json` has made
    in_listed_order: str
    looked_up: str  # like `IN` and this subquery, but each value is looked up in the column's index, however many
    entries: str  # the table `entry`, with the `key`s and `value`s in this parameter, which `as_entries` has made
    array: str  # the column `seq` of this SELECT, as one JSON array
    rows: str  # an aggregate: these columns, as one JSON array of arrays
    tokens: str  # this text, in the form that `message_index` stores
    matches: str  # holds for the rows of `message_index` that match this expression of tokens, AND and OR
    newest_first: str  # orders those
    index_scrubbing: tuple[str, ...]

    def among(self, parameter: str) -> str:
        """SQL to follow `IN`, for the integers in a parameter that `as_json` has made."""
        return f"(SELECT listed.value FROM {self.listed.format(parameter)})"


def as_json(values: Iterable[int]) -> str:
    return orjson.dumps(list(values)).decode()


def as_entries(entries: Mapping[str, str]) -> str:
    return orjson.dumps(entries).decode()


SQLITE = SqlDialect(
    name="sqlite",
    skip_locked="",  # there is only ever one writer
    listed="json_each({}) listed",
    in_listed_order="",  # a CROSS JOIN keeps it, and can then stop at the limit
    looked_up="IN {}",
    entries="json_each({}) entry",
    array="json((SELECT json_group_array(seq) FROM ({})))",
    rows="json_group_array(json_array({}))",
    tokens="{}",
    matches="message_index MATCH {}",
    newest_first="ORDER BY rowid DESC",
    index_scrubbing=(
        # FTS5 only marks tokens as gone, and leaves an index of one segment alone. A passing row adds a second.
        "INSERT INTO message_index (rowid, tokens) VALUES (0, 'none')",
        "DELETE FROM message_index WHERE rowid = 0",
        "INSERT INTO message_index (message_index) VALUES ('optimize')",
    ),
)
POSTGRESQL = SqlDialect(
    name="postgresql",
    skip_locked="FOR UPDATE SKIP LOCKED",
    listed="unnest(CAST(translate({}, '[]', '{{}}') AS BIGINT[])) WITH ORDINALITY listed (value, place)",
    in_listed_order="ORDER BY listed.place",
    looked_up="= ANY(ARRAY{})",  # with IN, the planner may read the whole table for a rare word
    entries="json_each_text(CAST({} AS JSON)) entry",
    array="to_json(ARRAY({}))",
    rows="COALESCE(json_agg(json_build_array({})), '[]')",
    tokens="CAST({} AS TSVECTOR)",
    matches="tokens @@ CAST(replace(replace({}, ' OR ', '|'), ' AND ', '&') AS TSQUERY)",
    newest_first="ORDER BY +rowid DESC",  # or the planner may walk the whole primary key in search of a rare word
    index_scrubbing=(),
)
