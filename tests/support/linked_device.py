"""A fake WhatsApp in the place of neonize's Go library, and the means to play the people on it.

All of neonize's Python runs for real: events reach it as serialised protobufs, through its own C callbacks.
"""

import contextlib
import ctypes
import hashlib
import hmac
import itertools
import os
import queue
import sqlite3
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bot.platforms.whatsapp.device.library import load_neonize
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from locales import Catalog, SetupError
from tests.support.loopback import eventually

try:
    load_neonize()
except SetupError as error:
    pytest.skip(error.explain(Catalog().default), allow_module_level=True)

from neonize._binder import gocode as real_library
from neonize.events import EVENT_TO_INT
from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message, PollVoteMessage, ProtocolMessage

from bot.platforms.whatsapp.device.linked_device import WhatsAppDeviceOptions, WhatsAppLinkedDevice
from init.platforms.whatsapp_device import WhatsAppDeviceTransport

OUR_DEVICE = 7
NOT_A_PARTICIPANT = "you're not participating in that group"
SESSION_TABLES = """
    CREATE TABLE IF NOT EXISTS whatsmeow_device (jid TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS whatsmeow_message_secrets (
        our_jid TEXT, chat_jid TEXT, sender_jid TEXT, message_id TEXT, key bytea NOT NULL,
        PRIMARY KEY (our_jid, chat_jid, sender_jid, message_id))"""


def filled(message):
    """With a value in every required field, as the Go half sends it."""
    for descriptor in message.DESCRIPTOR.fields:
        name = descriptor.name
        if descriptor.message_type and descriptor.is_repeated:
            for part in getattr(message, name):
                filled(part)
        elif descriptor.message_type and (descriptor.is_required or message.HasField(name)):
            filled(getattr(message, name)).SetInParent()
        elif descriptor.is_required:
            setattr(message, name, getattr(message, name))
    return message


def jid(address, device=0):
    user, _, server = address.partition("@")
    return wire.JID(User=user, Server=server, Device=device)


def _address(serialised):
    parsed = wire.JID.FromString(serialised)
    return f"{parsed.User}@{parsed.Server}"


@dataclass(frozen=True)
class Person:
    name: str
    phone: str
    lid: str


@dataclass(eq=False)
class Chat:
    address: str
    name: str
    members: list | None = None  # None: a direct chat
    admins: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    typing: int = 0
    description: str = ""

    @property
    def id(self):
        return f"whatsapp:{self.address}"

    @property
    def shown(self):
        return [each.text for each in self.sent if each.text]


@dataclass(frozen=True)
class Sent:
    id: str
    message: Message
    at: float

    @property
    def text(self):
        return self.message.extendedTextMessage.text

    @property
    def media(self):
        (_, part), *_ = self.message.ListFields()
        return part if hasattr(part, "directPath") else None

    @property
    def context(self):
        return self.message.extendedTextMessage.contextInfo


class FakeWhatsApp:
    def __init__(self, clock):
        self._clock, self._numbers = clock, itertools.count(1)
        self.chats, self.files = {}, {}
        self.bot = self.person("Kith")
        self.pairs = {}  # what whatsmeow has learnt of who is who
        self.hides_numbers = False
        self.greeting = [wire.Connected()]  # bytes stand for a QR code
        self.faults = {}  # by function: the errors that its next calls return
        self.violations, self.pairing_requests, self.attempts = [], [], 0
        self._sessions, self._probes = {}, set()
        self.session_database = None
        self.with_secrets = set()  # the ids of the messages whose votes can be decrypted

    def install(self, monkeypatch):
        monkeypatch.setattr("neonize.client.gocode", _Library(self))

    def attach(self, world, monkeypatch, **options):
        """Give the world a paired session, for its next start."""
        self.install(monkeypatch)
        session = WhatsAppSessionFiles(world.data_dir)
        session.reset()
        session.keys.touch()
        self.session_database = session.keys
        session.note_paired(jid(self.bot.phone).User)

        def transport(deps):
            quick = WhatsAppDeviceOptions(
                session, "Kith", deps.environment.owners, send_interval=0, reconnect_seconds=(0,)
            )
            return WhatsAppDeviceTransport(WhatsAppLinkedDevice(replace(quick, **options), deps.storage))

        world.stand_ins["whatsapp_device"] = transport

    @property
    def is_connected(self):
        return bool(self._sessions)

    def person(self, name):
        number = next(self._numbers)
        person = Person(name, f"1555010{number:04}@s.whatsapp.net", f"9000000000{number:04}@lid")
        self.chats[person.phone] = self.chats[person.lid] = Chat(person.phone, name)
        return person

    def dm(self, person):
        return self.chats[person.phone]

    def group(self, name, members, admins=()):
        group = Chat(f"12036300000{next(self._numbers):04}@g.us", name, [self.bot, *members], list(admins))
        self.chats[group.address] = group
        self.emit(wire.JoinedGroup(GroupInfo=self._info(group)))
        return group

    def announce_change(self, group):
        self.emit(wire.GroupInfoEvent(JID=jid(group.address)))

    def say(self, chat, person, text, reply_to=None, **envelope):
        """`@bot` in the text is a mention of the bot. `reply_to` is a `Sent` or an earlier event."""
        mention = envelope.pop("bot_as", self.bot.lid)
        context = {"mentionedJID": [mention]} if "@bot" in text else {}
        if isinstance(reply_to, Sent):
            context |= {"stanzaID": reply_to.id, "participant": mention}
        elif reply_to:
            sender = reply_to.Info.MessageSource.Sender
            context |= {"stanzaID": reply_to.Info.ID, "participant": f"{sender.User}@{sender.Server}"}
        text = text.replace("@bot", f"@{jid(mention).User}")
        content = {"extendedTextMessage": {"text": text, "contextInfo": context}} if context else {"conversation": text}
        return self.post(chat, person, content, **envelope)

    def edit(self, chat, person, event, text, **envelope):
        change = {"type": ProtocolMessage.MESSAGE_EDIT, "editedMessage": {"conversation": text}}
        return self._change(chat, person, event.Info.ID, change, **envelope)

    def seal(self, event, content, author, editor, kind="MESSAGE_EDIT"):
        """The content of a sealed change to an earlier message. `author` and `editor` are the addresses in its key."""
        info = f"{event.Info.ID}{author}{editor}{kind.replace('_', ' ').title()}".encode()
        extracted = hmac.digest(bytes(32), event.Message.messageContextInfo.messageSecret, "sha256")
        key, iv = hmac.digest(extracted, info + b"\x01", "sha256"), os.urandom(12)
        plain = content if isinstance(content, bytes) else Message(**content).SerializeToString()
        sealed = {"encIV": iv, "encPayload": AESGCM(key).encrypt(iv, plain, None), "secretEncType": kind}
        return {"secretEncryptedMessage": sealed | {"targetMessageKey": {"ID": event.Info.ID, "fromMe": True}}}

    def vote(self, chat, person, poll_id, *labels):
        """The payload stands for the ciphertext, which only the library opens."""
        vote = PollVoteMessage(selectedOptions=[hashlib.sha256(each.encode()).digest() for each in labels])
        update = {"pollCreationMessageKey": {"ID": poll_id}, "vote": {"encPayload": vote.SerializeToString()}}
        return self.post(chat, person, {"pollUpdateMessage": update})

    def revoke(self, chat, person, message_id, **envelope):
        return self._change(chat, person, message_id, {"type": ProtocolMessage.REVOKE}, **envelope)

    def _change(self, chat, person, message_id, change, **envelope):
        key = {"ID": message_id, "fromMe": True, "remoteJID": chat.address}
        return self.post(chat, person, {"protocolMessage": change | {"key": key}}, **envelope)

    def post(self, chat, person, content, *, by=("lid", "phone"), device=0, age=0, message_id=None):
        """`by` names the sender's addresses that the event shows."""
        sender, *other = (getattr(person, each) for each in by)
        self._clock.advance(1000)  # WhatsApp's times are whole seconds
        source = wire.MessageSource(
            Chat=jid(chat.address if chat.members or person == self.bot else sender),
            Sender=jid(sender, device),
            SenderAlt=jid(other[0]) if other else None,
            IsFromMe=person == self.bot,
            IsGroup=bool(chat.members),
        )
        info = wire.MessageInfo(
            MessageSource=source,
            ID=message_id or f"3A{next(self._numbers):018X}",
            Pushname=person.name,
            Timestamp=(self._clock() - age) // 1000 * 1000,
        )
        event = wire.Message(Info=info, Message=Message(**content), Raw=Message(**content))
        if secret := event.Message.messageContextInfo.messageSecret:
            self._keep_secret(source, info.ID, secret)
            self.with_secrets.add(info.ID)
        self.emit(event)
        return event

    def _keep_secret(self, source, message_id, secret):
        """As whatsmeow does, before it passes a message on."""
        ours = self.bot.phone.replace("@", f":{OUR_DEVICE}@")
        row = (ours, *(f"{each.User}@{each.Server}" for each in (source.Chat, source.Sender)), message_id, secret)
        with contextlib.closing(sqlite3.connect(self.session_database)) as database, database:
            database.executescript(SESSION_TABLES)
            database.execute("INSERT OR IGNORE INTO whatsmeow_device VALUES (?)", [ours])
            database.execute("INSERT OR IGNORE INTO whatsmeow_message_secrets VALUES (?, ?, ?, ?, ?)", row)

    def emit(self, event):
        for events in list(self._sessions.values()):
            events.put(event)

    async def settle(self):
        """Events are dealt with in order, so once the bot asks about a made-up group, it has dealt with the rest."""
        await eventually(lambda: self.is_connected)
        probe = f"{next(self._numbers)}@g.us"
        self.emit(wire.GroupInfoEvent(JID=jid(probe)))
        await eventually(lambda: probe in self._probes)

    def _info(self, group):
        participants = [
            wire.GroupParticipant(
                JID=jid(each.lid),
                LID=jid(each.lid),
                PhoneNumber=None if self.hides_numbers else jid(each.phone),
                IsAdmin=each in group.admins,
            )
            for each in group.members
        ]
        return wire.GroupInfo(
            JID=jid(group.address),
            GroupName={"Name": group.name},
            GroupTopic={"Topic": group.description},
            Participants=participants,
        )


class _Library:
    """What neonize calls. Each call is checked against the real library's declaration, and none is passed on to it."""

    def __init__(self, whatsapp):
        self._far = whatsapp

    def __getattr__(self, name):
        def call(*arguments):
            for declared, given in zip(getattr(real_library, name).argtypes, arguments, strict=True):
                declared.from_param(given)
            if name not in ("Neonize", "Stop") and arguments[0] not in self._far._sessions:
                self._far.violations.append(f"{name} with no connection, which crashes the real library")
            faults = self._far.faults.get(name)
            result = getattr(_Library, f"_{name.lower()}")(self, faults.pop(0) if faults else "", *arguments)
            return result if isinstance(result, bytes | None) else filled(result).SerializeToString()

        return call

    def _neonize(self, fault, keys, uuid, _jid, _size, _new, _level, on_qr, _login, on_event, _log, wanted, *_):
        self._far.attempts += 1
        if fault:
            return fault.encode()
        Path(unquote(keys.decode())).touch()
        events = queue.Queue()
        for event in self._far.greeting:
            events.put(event)
        self._far._sessions[uuid] = events
        while (event := events.get()) is not None:
            if isinstance(event, bytes):
                on_qr(uuid, event)
            elif (code := EVENT_TO_INT[type(event)]) in bytes(wanted):
                data = filled(event).SerializeToString()
                on_event(uuid, ctypes.create_string_buffer(data), len(data), code)
        return b""

    def _stop(self, fault, uuid):
        if fault:
            threading.Event().wait()  # it is stuck for good
        if events := self._far._sessions.pop(uuid, None):
            events.put(None)

    def _getme(self, *_):
        return wire.Device(JID=jid(self._far.bot.phone, OUR_DEVICE), LID=jid(self._far.bot.lid, OUR_DEVICE))

    def _getjoinedgroups(self, fault, _):
        joined = [each for each in self._far.chats.values() if self._far.bot in (each.members or ())]
        return wire.GetJoinedGroupsReturnFunction(Error=fault, Group=map(self._far._info, joined))

    def _getgroupinfo(self, fault, _, serialised, _size):
        self._far._probes.add(address := _address(serialised))
        group = self._far.chats.get(address)
        if not group or self._far.bot not in group.members:
            return wire.GetGroupInfoReturnFunction(Error=NOT_A_PARTICIPANT)
        return wire.GetGroupInfoReturnFunction(Error=fault, GroupInfo=self._far._info(group))

    def _getpnfromlid(self, _fault, _, serialised, _size):
        return wire.GetJIDFromStoreReturnFunction(Jid=jid(self._far.pairs.get(_address(serialised), "")))

    _getlidfrompn = _getpnfromlid

    def _sendmessage(self, fault, _, to, _to_size, serialised, _size):
        if fault:
            return wire.SendMessageReturnFunction(Error=fault)
        sent = Sent(f"3EB0{next(self._far._numbers):018X}", Message.FromString(serialised), time.monotonic())
        self._far.chats[_address(to)].sent.append(sent)
        if len(sent.message.messageContextInfo.messageSecret) == 32:
            self._far.with_secrets.add(sent.id)
        poll = sent.message.pollCreationMessage
        labels = [each.optionName for each in poll.options]
        if poll.name and (len(poll.name) > 255 or not 2 <= len(set(labels)) == len(labels) <= 12):
            self._far.violations.append("a poll beyond WhatsApp's limits")
        return wire.SendMessageReturnFunction(SendResponse=wire.SendResponse(ID=sent.id))

    def _decryptpollvote(self, _fault, _, serialised, _size):
        update = wire.Message.FromString(serialised).Message.pollUpdateMessage
        if update.pollCreationMessageKey.ID not in self._far.with_secrets:
            return wire.ReturnFunctionWithError(Error="original message secret key not found")
        return wire.ReturnFunctionWithError(PollVoteMessage=PollVoteMessage.FromString(update.vote.encPayload))

    def _sendchatpresence(self, fault, _, to, *_rest):
        self._far.chats[_address(to)].typing += 1
        return fault.encode()

    def _upload(self, fault, _, data, size, _kind):
        self._far.files[path := f"/v/{next(self._far._numbers)}"] = data
        stored = wire.UploadResponse(DirectPath=path, FileLength=size)
        return wire.UploadReturnFunction(Error=fault, UploadResponse=stored)

    def _downloadany(self, fault, _, serialised, _size):
        [(_, media)] = Message.FromString(serialised).ListFields()
        return wire.DownloadReturnFunction(Error=fault, Binary=self._far.files[media.directPath])

    def _pairphone(self, fault, _, serialised, _size):
        self._far.pairing_requests.append(wire.PairPhoneParams.FromString(serialised).phone)
        return wire.PairPhoneReturnFunction(Error=fault, Code="ABCD-1234")
