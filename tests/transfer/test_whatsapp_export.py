import io
import zipfile
from collections import Counter
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from bot.core.clock import to_datetime
from bot.core.messages import ChannelInfo, IncomingMessage
from bot.transfer.reader import ImportNotice
from bot.transfer.whatsapp.reader import WhatsAppExportReader
from locales import Catalog, Refusal

TEXTS = Catalog().default
CHAT = "18/03/2022, 14:56 - Ines: hello\n"


def read(data, kind=IncomingMessage, zone=UTC, **options):
    data, reader = data.encode() if isinstance(data, str) else data, WhatsAppExportReader(zone, **options)
    assert reader.recognises(data[: 1 << 16])
    return [each for each in reader.read(io.BytesIO(data)) if isinstance(each, kind)]


def when(message):
    return f"{to_datetime(message.sent_at, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "stamp",
    [
        "3/18/22, 2:56\u202fPM -",
        "18/3/22, 2:56 p.\xa0m. -",
        "18.03.22, 2:56 nachm. -",
        "18/03/2022 2:56 da tarde -",
        "18/03/2022 à 14:56 -",
        "2022-03-18 14 h 56 -",
        "18.3.2022 klo 14.56 -",
        "18.03.22 \u0433., 14:56 ч. -",
        "2022. 3. 18. 오후 2:56 -",
        "2022년 3월 18일 오후 2:56 -",
        "[2022/3/18 下午2:56:00]",
        "[2:56:00 CH, 18/3/22]",
        "18/3/65 14:56 -",
        "[3/18/R4, 14:56:00]",
        "[18/03/4 R, 14:56:00]",
        "[R4/03/18 14:56:00]",
        "[令和4年3月18日 14:56:00]",
        "18-03-22 14:56:00:",
        "3/18/22, 2:56?PM -",
        "[۱۴۰۰/۱۲/۲۷، ۱۴:۵۶:۰۰]",
    ],
)
def test_a_time_is_read_as_each_region_writes_it(stamp):
    [message] = read(f"{stamp} Ines: at 10:30: cake")

    assert (when(message), message.author.name, message.text) == ("2022-03-18 14:56", "Ines", "at 10:30: cake")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_messages_notices_and_pasted_lines(encoding):
    lines = [
        "Our chat",
        '1/15/25, 12:01 AM - Rui changed the subject from "Us" to "Us: again"',
        "1/15/25, 12:02 AM - ~\u202fRui: she wrote",
        "",
        "[14.01.25, 09:00:00] Ines: no <This message was edited>",
    ]
    data = "\r\n".join(lines).encode(encoding)
    [message], remarks = read(data), " ".join(each.explain(TEXTS) for each in read(data, ImportNotice))

    assert (when(message), message.author.name) == ("2025-01-15 00:02", "Rui")
    assert message.text == "she wrote\n\n[14.01.25, 09:00:00] Ines: no"
    assert all(part in remarks for part in ("who joined: 1", "from line 1", "first at line 5"))


@pytest.mark.parametrize("stamp", ["18-03-22 14:56:00", "3/18/22, 2:56 PM", "18.03.22, 2:56 nachm."])
@pytest.mark.parametrize("first", ["Nuria", "Em", "De Vries"])
def test_the_older_form_has_only_a_space_before_the_name(stamp, first):
    lines = [f"{first}: home safe", "Tobias left", "Bob - Work: note: 3 - 1", "Em: good"]
    messages = read("".join(f"{stamp} {line}\n" for line in lines))

    assert {when(each) for each in messages} == {"2022-03-18 14:56"}
    assert [f"{each.author.name}: {each.text}" for each in messages] == [lines[0], *lines[2:]]


@pytest.mark.parametrize(
    "dated", ["3/16/2024 10:00", "3/16/24, 10:00", "3/16/24 10:00 AM", "3/16/2024, 10:00 AM", "2/25/24, 2:11:00 PM"]
)
def test_a_dated_list_stays_in_its_message(dated):
    text = f"Match dates\n{dated} - Rovers at home\n{dated} - Away: the park"
    messages = read(f"2/25/24, 2:10 PM - Nuria: {text}\n2/25/24, 2:12 PM - Tobias: thanks\n")

    assert [each.text for each in messages] == [text, "thanks"]


@pytest.mark.parametrize(
    "stamp", ["13/01/2024, 10:11:40", "25/02/2024, 14:09:00", "01/13/2024, 10:11:40", "16/03/2024, 10:00:00"]
)
def test_an_entry_that_was_pasted_on_an_iphone_stays_in_its_message(stamp):
    text = f"look\n[{stamp}] Landlord: the boiler is fine"
    messages = read(f"[25/02/2024, 14:10:03] Nuria: {text}\r\n[25/02/2024, 14:12:09] Tobias: it is not\r\n")

    assert [each.text for each in messages] == [text, "it is not"]


@pytest.mark.parametrize("ends", [["\n"], ["\r"], ["\r\n"], ["\n", "\r\n"], ["\r\n", "\n", "\n"]], ids=repr)
def test_line_ends_change_nothing(ends):
    chat = "".join(f"[{day}/02/2024, 14:10:03] Ines: {day}{ends[day % len(ends)]}" for day in range(10, 20))

    assert [each.text for each in read(chat)] == [str(day) for day in range(10, 20)]


def test_dates_that_go_back_are_reported():
    remarks = read(CHAT + "13/01/2022, 10:11 - Landlord: fine\n" + CHAT, ImportNotice)

    assert "more than a day before the one above: 1, the first at line 2" in remarks[0].explain(TEXTS)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Não sei, amanhã então", "cp1252"),
        ("Ключ лежит под ковриком, а пароль на холодильнике.", "cp1251"),
        ("鍵は玄関のマットの下にあります。", "cp932"),
    ],
)
def test_a_code_page_is_guessed_and_named(text, encoding):
    chat = "\u200e[3/18/22, 2:56:00\u202fPM] Ines: hello\r\n" + f"[3/18/22, 2:57:00\u202fPM] Rui: {text}\r\n" * 3
    data = chat.encode(encoding, "replace")

    assert [(when(each)[11:], each.text) for each in read(data)] == [("14:56", "hello"), *[("14:57", text)] * 3]
    assert f"read as {encoding}: {text.split()[0]}" in read(data, ImportNotice)[-1].explain(TEXTS)


def test_the_first_accent_may_come_late():
    assert read((CHAT * 5000 + "18/03/2022, 14:57 - Rui: the café\n").encode("cp1252"))[-1].text == "the café"


def test_times_are_local_even_in_the_hour_that_comes_twice():
    chat = "".join(f"30/10/2022, {time} - Ines: x\n" for time in ("02:40", "02:10", "02:50", "03:10"))

    assert [when(each)[11:] for each in read(chat, zone=ZoneInfo("Europe/Berlin"))] == [
        *("00:40", "01:10", "01:50", "02:10")
    ]


def test_a_later_export_repeats_the_ids_and_equal_messages_differ():
    earlier = CHAT + "19/03/2022, 09:00 - +351 900: ok\n" * 2 + "19/03/2022, 09:01 - Ines: IMG-1.jpg (file attached)\n"
    later = "[3/19/22, 9:00:07 AM] Rui: ok \n" * 3 + "\u200e[3/19/22, 9:01:00 AM] Ines: \u200eimage omitted\n"
    old, new = [each.id for each in read(earlier)], [each.id for each in read(later, zone=ZoneInfo("Asia/Tokyo"))]

    assert len(set(old)) == len(set(new)) == 4
    assert [each in old for each in new] == [True, True, False, True]


def test_the_chat_is_found_in_a_zip_and_named_as_whatsapp_named_it():
    android = zipped({"notes.txt": "milk", "../../WhatsApp Chat with Family.txt": CHAT})
    ios = zipped({"_chat.txt": CHAT, "sent.txt": CHAT})
    [place] = read(android, ChannelInfo)

    assert place.name == "Family"
    assert read(ios, ChannelInfo, file_name="WhatsApp Chat - Family (2).zip") == [place]
    assert read(CHAT, ChannelInfo, file_name="WhatsApp Chat with Work.txt")[0].id != place.id


@pytest.mark.parametrize(
    ("data", "order", "cause"),
    [
        ("3/4/22, 14:56 - A: x", None, "--date-order dmy (2022-04-03), --date-order mdy (2022-03-04)"),
        ("22/03/18 14:56 - A: x\n22/03/19 14:56 - A: x", None, "--date-order ymd (2022-03-18)"),
        (CHAT, "mdy", "line 1 does not fit --date-order mdy"),
        (CHAT + "03/19/2022, 14:56 - A: x", None, "03/19/2022 at line 2"),
        (CHAT + "18/03/2022, 25:56 - A: x", None, "time at line 2"),
        ("18/03/2022, 2:56 zz - A: x", None, 'line 1 has "zz"'),
        (CHAT.encode() + b"caf\xe9", None, "Line 2 is not valid text"),
        (CHAT + "x" * (1 << 21), None, "line 1 is longer"),
        (zipped({"_chat.txt": CHAT})[:-30], None, "cut off"),
        (zipped({"card.json": "{}"}), None, "no WhatsApp chat"),
        (zipped({"a.txt": CHAT, "b.txt": CHAT}), None, "several chats"),
        (zipped({"_chat.txt": CHAT}, zipfile.ZIP_BZIP2), None, "unusual way"),
        (zipped({"_chat.txt": CHAT * 600_000}), None, "200 times"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_names_the_cause_and_the_place(data, order, cause):
    with pytest.raises(Refusal) as refusal:
        read(data, date_order=order)

    assert cause in refusal.value.explain(TEXTS)


ELON, DOES = (
    {"Dmitry S": 21, "Elon Musk": 2},
    {"John Doe": 3, "Jahn Doe": 1, "John-John Doe": 1, "John Doe 🤓": 1, "🤓": 1},
)
FIVE, ANDROID = {"Bob": 19, "Alice": 13, "Carol": 5, "Dave": 4, "Mallory": 1}, {"Dmitry S": 51, "Elon": 8}
SAMPLES = {  # senders, notices, continuation lines, and the time of the last message
    "ios-en.txt": (ELON, 0, 0, "2022-03-27 21:56:45"),
    "ios-ar-12h.txt": ({"Dmitry S": 21, "+40 000 000 00 00": 2}, 0, 0, "2022-03-27 21:56:45"),
    "ios-id-dotted-time.txt": (ELON, 0, 0, "2022-03-27 21:56:45"),
    "ios-vi-time-first.txt": ({"Dmitry S": 21, "Musk Elon": 2}, 0, 0, "2022-03-27 21:56:46"),
    "ios-en-buddhist-calendar.txt": ({"Dmitry S": 24, "Elon Musk": 4}, 0, 0, "2023-01-12 15:35:15"),
    "android-ru.txt": (ANDROID, 1, 2, "2023-01-07 23:32"),
    "android-en-media.txt": (ANDROID, 1, 13, "2023-01-07 23:32"),
    "android-en-group-notices.txt": ({"Dmitry S": 4}, 16, 0, "2023-01-11 16:57"),
    "ios-en-12h-group.txt": (FIVE, 8, 0, "2018-01-30 00:23:03"),
    "android-de-24h-group.txt": (FIVE, 8, 0, "2018-01-30 00:13"),
    "android-12h-a-m.txt": (DOES, 2, 2, "2021-12-30 22:01"),
    "android-year-first.txt": (DOES, 2, 2, "2021-12-30 22:01"),
    "android-en-edited-deleted.txt": ({"John": 3, "Sarah": 3}, 2, 1, "2025-01-15 11:02"),
    "bracketed-2000-messages.txt": (
        {"Giuseppe": 516, "+1 123 456 789": 507, "Mary": 496, "John": 481},
        *(0, 0, "2020-06-13 00:00"),
    ),
    "android-group.zip": ({"Alice": 3, "Bob": 2, "Eve": 2, "Mallory": 2, "Trent": 2}, 3, 0, "2020-09-12 23:56"),
    "ios-group-with-media.zip": ({"Loris": 29, "John": 12, "Emily": 7}, 4, 10, "2019-06-20 16:45:28"),
}
AMBIGUOUS = ("android-en-group-notices.txt", "android-group.zip")


@pytest.mark.parametrize("name", SAMPLES)
def test_public_samples(shared_data, name):
    data, order = (shared_data / "samples" / "whatsapp-exports" / name).read_bytes(), None
    if name in AMBIGUOUS:
        with pytest.raises(Refusal, match="ambiguous"):
            read(data)
        order = "dmy"
    messages, remarks = read(data, date_order=order), read(data, ImportNotice, date_order=order)

    assert len({each.id for each in messages}) == len(messages)
    assert SAMPLES[name] == (
        Counter(each.author.name for each in messages),
        sum(each.values["count"] for each in remarks if each.key == "whatsapp.notices"),
        sum(each.text.count("\n") for each in messages),
        when(messages[-1]),
    )
