import json
from types import SimpleNamespace

import pytest

from locales import Refusal
from repositories.records import AuthorKind, Member
from repositories.transfer.archive.tables import MESSAGES
from tests.transfer.exports import TEXTS, checked, encode, export, message, user

SOUND = export([message(1, "olá {amigos} 🎉"), message(2, "second")])


def read(data):
    with checked(data) as file:
        authors = {key: Member(key, each["name"], each["kind"]) for key, each in file.members.items()}
        return [SimpleNamespace(**line, author=authors[line["author_id"]]) for line in file.lines(MESSAGES)]


def complaint(data):
    with pytest.raises(Refusal) as refused:
        read(data)
    return refused.value.explain(TEXTS)


@pytest.mark.parametrize(
    ("name", "authors", "first", "last", "remarks"),
    [
        ("server-channel", {"mlomb": 3, "Deleted User": 1}, 1526832584209, 1526832591118, ["repeats"]),
        ("group-dm", {"lombi": 1, "mlomb": 1, "theplant": 1}, 1673983999087, 1674072732123, ["notices", "miscounted"]),
        ("local-assets", {"Adam": 1}, 1673013783853, 1673013783853, []),
    ],
)
def test_public_samples(shared_data, name, authors, first, last, remarks):
    with checked((shared_data / "samples/discord-exports" / f"{name}.json").read_bytes()) as file:
        assert (file.authors, file.first, file.last) == (authors, first, last)
        assert [remark.key for remark in file.notices] == remarks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_it_reads_the_encodings_that_windows_writes(encoding):
    assert read(encode(SOUND, encoding))[0].text == "olá {amigos} 🎉"


def test_the_order_of_keys_does_not_matter():
    assert read(encode(dict(reversed(SOUND.items())))) == read(encode(SOUND))


def test_messages_come_out_oldest_first_in_utc():
    late, early = message(1, timestamp="2021-03-04T09:30:00Z"), message(2, timestamp="2021-03-04T10:00:00.5+01:00")

    found = [(each.platform_id, each.sent_at) for each in read(encode(export([late, early])))]

    assert found == [("2", 1614848400500), ("1", 1614850200000)]


def test_only_a_reply_within_the_channel_is_a_reply():
    messages = [
        message(1, type="Reply", reference={"messageId": "9", "channelId": "2"}),
        message(2, reference={"messageId": "9", "channelId": "55"}),
        message(3, "", reference={"type": "Forward", "messageId": "9"}, forwardedMessage={"content": "news"}),
    ]

    found = [(each.reply_to, each.text) for each in read(encode(export(messages)))]

    assert found == [("9", "hello"), (None, "hello"), (None, "[forward] news")]


def test_layouts_poll_results_and_mentions_in_forwards_become_text():
    button = {"type": "Button", "label": "Map", "url": "https://example.com/", "components": 5}
    layout = [{"type": "17", "components": [{"type": "10", "content": "Friday"}, None, button]}]
    fields = {"poll_question_text": "Tea?", "victor_answer_text": "Yes", "victor_answer_votes": 2, "total_votes": 3}
    embed = {"fields": [{"name": name, "value": value} for name, value in fields.items()]}
    messages = [
        message(1, "", author=user("77", "Rosalind"), components=layout),
        message(2, "", forwardedMessage={"content": "ask <@77>"}),
        message(3, "", type="46", embeds=[embed]),
    ]

    assert [each.text for each in read(encode(export(messages)))] == [
        "Friday\n[buttons] Map (https://example.com/)",
        "[forward] ask @Rosalind",
        "[poll result] Tea? (Yes won with 2 of 3 votes)",
    ]


def test_a_webhook_is_a_member_for_each_of_its_names():
    hook, bot = user("8", "Narrator", isBot=True), user("9", "Dice", isBot=True, discriminator="4821")

    authors = [each.author for each in read(encode(export([message(1, author=hook), message(2, author=bot)])))]

    assert authors == [
        Member("discord:8/narrator", "narrator", AuthorKind.BOT),
        Member("discord:9", "Dice", AuthorKind.BOT),
    ]


def test_a_lone_surrogate_does_not_stop_the_file():
    assert read(json.dumps(export([message(1, "cut \ud83d")])).encode())[0].text == "cut ?"


def test_a_file_cut_anywhere_is_called_truncated():
    whole = encode(SOUND)
    for length in range(whole.index(b":") + 1, len(whole)):
        line = whole.count(b"\n", 0, length) + 1
        assert f"is cut off at line {line}," in complaint(whole[:length])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"timestamp": "04/03/2021"}, "messages[1].timestamp is '04/03/2021', which is not a time"),
        ({"timestamp": "2021-03-04T10:00:00"}, "not a time with a zone"),
        ({"timestamp": "0001-01-01T00:00:00+00:00"}, "not a time"),
        ({"id": 1.06499e18}, "messages[1].id is 1.06499e+18, which is not an id"),
        ({"author": {"name": "x"}}, "messages[1].author.id is missing"),
        ({"content": ["a"]}, "messages[1].content cannot be ['a']"),
        ({"attachments": [{}]}, "messages[1].attachments[0].fileName is missing"),
    ],
)
def test_an_odd_field_is_named(change, expected):
    assert expected in complaint(encode(export([message(1), message(2) | change])))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "is empty"),
        (b"<!DOCTYPE html><html>", "not a format that Kith imports"),
        (b'{"name": "a Telegram chat", "messages": []}', "not a format"),
        (encode({"guild": SOUND["guild"], "messages": []}), '"channel" is missing'),
        (encode(SOUND | {"messages": {}}), '"messages" is missing or has the wrong form'),
        (encode(SOUND) * 2, "import each by itself"),
        (encode(export([message(1, "olá")]), "cp1252"), "line 18, column 21 is not valid Unicode"),
    ],
    ids=["empty", "html", "foreign", "no channel", "no list", "joined", "ansi"],
)
def test_a_file_of_another_kind_is_refused_with_the_cause(data, expected):
    assert expected in complaint(data)
