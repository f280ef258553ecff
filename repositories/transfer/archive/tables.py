"""Every table of group data: how it is archived, or why it is not. A table comes after those that it refers to."""

from typing import Annotated, Any, Literal

from pydantic import Field

from repositories.audience.predicate import SharingMode
from repositories.db.cache import REVISION
from repositories.groups.aliases import LONGEST_NICKNAME
from repositories.memory import documents
from repositories.messages import media
from repositories.personas import personas, presets
from repositories.provenance import IS_ACTIVE, OPTED_OUT
from repositories.records import IMPORTED, Disposition, Role
from repositories.spending.records import Payer, UsageFigures
from repositories.transfer.archive.columns import (
    ArchiveColumn,
    ArchiveComputedColumn,
    ArchiveConversationIdColumn,
    ArchiveForeignKeyColumn,
    ArchiveHiddenByColumn,
    ArchiveIsOpenColumn,
    ArchiveJsonColumn,
    ArchiveMemberIdColumn,
    ArchiveMemberTextColumn,
    ArchiveMessageConversationColumn,
    ArchiveMessageRefColumn,
    ArchivePermissionsColumn,
    ArchiveProvenanceRefColumn,
    ArchiveTurnIdColumn,
    CitationFields,
    Count,
    Flag,
    Id,
    Name,
    Text,
    Time,
    Token,
    position,
    text,
)
from repositories.transfer.archive.table import ArchiveSection, ArchiveTable

LEFT_OUT = {
    "invites": "secrets",
    "api_tokens": "secrets",
    "dashboard_sessions": "secrets",
    "mcp_servers": "secrets: the address is sealed too",
    "model_keys": "secrets",
    "reasonings": "kept only to be given back to the model that wrote them",
    "permission_sets": "an item's line holds its own, and a conversation gets its from the platform",
    "period_summaries": "made again from messages",
    "document_vectors": "made again from documents",
    "resets": "kept only to undo one; what they changed is archived",
    **dict.fromkeys(("erasures", "purges"), "they outlive the group"),
    "plugin_runs": "when this installation last ran a schedule",
    "mappings": "only an owner or an admin gives a conversation to a group",
    **dict.fromkeys(("jobs", "redos", "tool_effects", "failed_sends", "import_steps"), "work in progress"),
    **dict.fromkeys(("gaps", "backfills", "backfill_conversations"), "how far this installation has read"),
    "video_jobs": "only this installation's service knows them",
    **dict.fromkeys(("cooldowns", "limit_notices"), "they run out"),
    **dict.fromkeys(("bridges", "bridge_offers", "bridge_arrivals", "bridge_copies"), "it takes both sides' consent"),
    **dict.fromkeys(
        ("search_groups", "unindexed_messages", "unembedded_messages", "message_vectors", "passage_messages"),
        "made again from messages",
    ),
}

ALWAYS = "1 = 1"
SEQ = {"seq": None}
SHARING = ArchiveColumn(
    "sharing", Annotated[int, Field(ge=min(SharingMode), le=max(SharingMode))], int(SharingMode.OPEN)
)
PERSONA = ArchiveColumn("persona_id", Token | None, None)
REWOUND_BY = ArchiveColumn("rewound_by", Token | None, None)
Ending = Literal["done", "stopped", "failed"]
Object = dict[str, Any]
Amount = Annotated[int, Field(ge=-(10**12), le=10**12)]
HERE = "group_id = :group AND conversation_id = :conversation_id"
IS_DELETED = f"EXISTS (SELECT 1 FROM tombstones WHERE {HERE} AND platform_id = :{{}})"
CITATIONS = ArchiveJsonColumn("citations", list[CitationFields], [])
NO_SUCH_TURN = f"NOT EXISTS (SELECT 1 FROM turns WHERE group_id = :group AND id = {ArchiveTurnIdColumn().write()})"
HAS_ENDED = "EXISTS (SELECT 1 FROM turns WHERE id = {}.turn_id AND finished_at IS NOT NULL)"
WITHOUT_CONSENT = (
    f"SELECT provenance_seq FROM provenance_sources WHERE group_id = :group AND author_id IN ({OPTED_OUT})"
)


def _flags(*names: str, default: int = 0) -> list[ArchiveColumn]:
    return [ArchiveColumn(name, Flag, default) for name in names]


def _texts(*names: str) -> list[ArchiveColumn]:
    return [ArchiveColumn(name, Text, "") for name in names]


def _had(table: str, same: str) -> str:
    """The group had such an item before the import, and keeps its own."""
    return f"""EXISTS (SELECT 1 FROM {table} had WHERE had.group_id = :group AND {same}
                       AND had.provenance_seq <= :last_provenance)"""


CONVERSATIONS = ArchiveTable(
    "conversations", None, ["id"],
    [ArchiveConversationIdColumn("id"), ArchiveColumn("name", Name), ArchiveColumn("home_id", Id),
     ArchiveColumn("home_name", Name, ""), ArchiveColumn("follows_id", Id | None, None),
     ArchiveColumn("parent_id", Id | None, None), *_flags("is_direct"), ArchiveIsOpenColumn(),
     ArchiveColumn("declared_open", Flag | None, None), ArchiveColumn("declared_at", Time, 0),
     *position("window_at", "window_seq", Time)],
    personal=ALWAYS, member_may_import=True, is_bulky=True, is_lasting=True,
)  # fmt: skip
MEMBERS = ArchiveTable(
    "members", ArchiveSection.MEMORIES, ["id"],
    [ArchiveColumn("id", Id), ArchiveColumn("name", Name),
     ArchiveColumn("kind", Literal["person", "bot", "self", "system"], "person"), *_flags("opted_out"),
     *(ArchiveColumn(name, Name | None, None) for name in ("zone", "language")),
     *(ArchiveColumn(name, Time, 0)
       for name in ("named_at", "opted_at", "opted_in_at", "erased_at", "zone_set_at", "language_set_at"))],
    personal="members.id = :member", member_may_import=True, is_bulky=True, is_lasting=True,
)  # fmt: skip
FORMER_NAMES = ArchiveTable(
    "former_names", ArchiveSection.MEMORIES, ["member_id", "name"],
    [ArchiveMemberIdColumn("member_id"), ArchiveColumn("name", Name), ArchiveColumn("replaced_at", Time)],
    dated_by="replaced_at", personal="former_names.member_id = :member",
)  # fmt: skip
MESSAGES = ArchiveTable(
    "messages", ArchiveSection.TIMELINE, ["conversation_id", "platform_id"],
    [ArchiveConversationIdColumn(), ArchiveColumn("platform_id", Id), ArchiveMemberIdColumn("author_id"),
     ArchiveColumn("text"), ArchiveColumn("sent_at", Time), ArchiveColumn("reply_to", Id | None, None), SHARING,
     ArchiveColumn("revision", Count, 0), ArchiveColumn("edited_at", Time, 0),
     ArchiveColumn("disposition", Token, Disposition.TOO_OLD.value), ArchiveColumn("rule", text(64), IMPORTED),
     ArchiveColumn("swipe", Count, 0), ArchiveHiddenByColumn(), PERSONA,
     ArchiveColumn("persona_name", Name | None, None), ArchiveColumn("expires_at", Time | None, None),
     ArchiveColumn("tied_name_id", Id | None, None), ArchiveColumn("tied_name", Name | None, None)],
    order=["sent_at", "seq"], dated_by="sent_at", omitted=SEQ | {"has_reactions": None},
    unless=f"""{IS_DELETED.format("platform_id")}
               OR EXISTS (SELECT 1 FROM reply_parts WHERE {HERE} AND platform_id = :platform_id)""",
    personal="messages.author_id = :member", member_may_import=True, is_bulky=True,
)  # fmt: skip
ADDRESSEES = ArchiveTable(
    "addressees", ArchiveSection.TIMELINE, ["message_seq", "member_id"],
    [ArchiveMessageConversationColumn(), ArchiveColumn("member_id", Id)],
    owner=ArchiveMessageRefColumn(), is_bulky=True, is_lasting=True,
)  # fmt: skip
TOMBSTONES = ArchiveTable(
    "tombstones", ArchiveSection.TIMELINE, ["conversation_id", "platform_id"],
    [ArchiveConversationIdColumn(), ArchiveColumn("platform_id", Id), ArchiveColumn("sent_at", Time | None, None)],
    unless=f"EXISTS (SELECT 1 FROM messages WHERE {HERE} AND platform_id = :platform_id)", is_lasting=True,
)  # fmt: skip
PROVENANCE = ArchiveTable(
    "provenance", ArchiveSection.MEMORIES, ["uid"],
    [ArchiveColumn("uid", Id), ArchiveConversationIdColumn(), SHARING, ArchivePermissionsColumn(),
     ArchiveMemberIdColumn("author_id"), ArchiveTurnIdColumn(default=None), ArchiveColumn("created_at", Time)],
    order=["seq"], dated_by="created_at", omitted=SEQ,
    # Without the timeline, nothing could tell that an item sleeps behind a swipe.
    where=f"""(:member <> '' OR provenance.seq NOT IN ({WITHOUT_CONSENT})) AND (
              :with_replies = 1 OR EXISTS (SELECT 1 FROM provenance p WHERE p.seq = provenance.seq AND {IS_ACTIVE}))""",
    personal=f"""provenance.seq IN (
                     SELECT provenance_seq FROM facts WHERE group_id = :group AND :member IN (subject_id, speaker_id)
                     UNION SELECT provenance_seq FROM nicknames WHERE group_id = :group AND member_id = :member
                     UNION SELECT provenance_seq FROM schedules WHERE group_id = :group AND kind <> 'post'
                           AND :member IN (provenance.author_id, recipient_id)
                     UNION SELECT provenance_seq FROM conditioning WHERE group_id = :group
                           AND provenance.author_id = :member
                     UNION SELECT provenance_seq FROM appearances WHERE group_id = :group
                           AND provenance.author_id = :member)
                 AND provenance.seq NOT IN ({WITHOUT_CONSENT} AND author_id <> :member)""",
    member_may_import=True,
)  # fmt: skip
SOURCES = ArchiveTable(
    "provenance_sources", ArchiveSection.MEMORIES, [],
    [ArchiveMemberIdColumn("author_id"), ArchiveMessageConversationColumn(shape=Id | None, default=None),
     ArchiveMessageRefColumn(shape=Id | None, default=None), ArchiveColumn("revision", Count, 0),
     ArchiveColumn("swipe", Count, 0)],
    owner=ArchiveProvenanceRefColumn(), order=["provenance_seq", "message_seq", "author_id"],
    unless=f"""{IS_DELETED.format("message")} OR :message IS NOT NULL AND COALESCE(
               (SELECT revision <> :revision FROM messages WHERE {HERE} AND platform_id = :message),
               :with_replies = 1)""",
    personal=ALWAYS, member_may_import=True, is_detail=True,
)  # fmt: skip

TABLES = (
    CONVERSATIONS,
    MEMBERS,
    ArchiveTable(
        "settings", ArchiveSection.CONFIG, ["conversation_id", "key"],
        [ArchiveConversationIdColumn(shape=Id | Literal[""], default=""), ArchiveColumn("key", Name),
         ArchiveJsonColumn("value")],
    ),
    ArchiveTable(
        "access_rules", ArchiveSection.CONFIG, ["feature", "kind", "subject_id"],
        [ArchiveColumn("feature", Id), ArchiveColumn("kind", Literal["member", "role", "channel"]),
         ArchiveColumn("subject_id", Id), ArchiveColumn("label", Name, ""), ArchiveColumn("allows", Flag)],
    ),
    ArchiveTable(
        "personas", ArchiveSection.CONFIG, ["id"],
        [ArchiveColumn("id", Token), ArchiveColumn("name", Annotated[str, Field(min_length=1, max_length=64)]),
         *_texts("post_history", "prompt", "image_tags", "avatar_url"),
         *(ArchiveJsonColumn(name, list[str], []) for name in personas.LISTS), ArchiveJsonColumn("card", Object, {})],
        unless="EXISTS (SELECT 1 FROM personas WHERE group_id = :group AND LOWER(name) = LOWER(:name))",
    ),
    ArchiveTable(
        "persona_avatars", ArchiveSection.CONFIG, ["persona_id"],
        [ArchiveColumn("id", Token), ArchiveColumn("size", Count)],
        owner=ArchiveForeignKeyColumn("persona_id", to="personas"), folder=personas.FOLDER,
    ),
    ArchiveTable(
        "lorebooks", ArchiveSection.CONFIG, ["id"],
        [ArchiveColumn("id", Token), ArchiveColumn("name", Name), ArchiveColumn("persona_id", Token | None, None),
         *_flags("is_enabled", default=1), ArchiveJsonColumn("options", Object, {}),
         ArchiveConversationIdColumn(shape=Id | Literal[""], default="")],
        omitted={"stamp": REVISION},
        unless=":persona_id IS NOT NULL AND :persona_id NOT IN (SELECT id FROM personas WHERE group_id = :group)",
    ),
    ArchiveTable(
        "lore", ArchiveSection.CONFIG, ["id"],
        [ArchiveColumn("id", Token), ArchiveColumn("position", Count), ArchiveJsonColumn("fields", Object)],
        owner=ArchiveForeignKeyColumn("book_id", to="lorebooks"),
    ),
    ArchiveTable(
        "presets", ArchiveSection.CONFIG, ["id"],
        [ArchiveColumn("id", Token), ArchiveColumn("name", text(80)),
         ArchiveJsonColumn("prompts", list[presets.PresetPrompt]),
         ArchiveJsonColumn("samplers", presets.SamplerSettings), ArchiveJsonColumn("formats", dict[str, str])],
        omitted={"stamp": REVISION},
    ),
    ArchiveTable(
        "name_ties", ArchiveSection.MEMORIES, ["name_id"],
        [ArchiveColumn("name_id", Id), ArchiveColumn("member_id", Id)], is_lasting=True,
    ),
    FORMER_NAMES,
    MESSAGES,
    ADDRESSEES,
    TOMBSTONES,
    ArchiveTable(
        "turns", ArchiveSection.TIMELINE, ["id"],
        [ArchiveTurnIdColumn("id", Token), ArchiveConversationIdColumn(), ArchiveColumn("state", Ending, "done"),
         *position("horizon_at", "horizon_seq"), *position("window_at", "window_seq"),
         ArchiveTurnIdColumn("first_id", default=None), *_flags("is_withdrawn"),
         ArchiveColumn("failure", Token | None, None), ArchiveColumn("marks", Name, ""), CITATIONS,
         ArchiveJsonColumn("prompt_report", dict[str, Count], {}),
         ArchiveMessageRefColumn(shape=Id | None, default=None), PERSONA, ArchiveTurnIdColumn("lead_id", default=None),
         ArchiveColumn("previous_swipe", Count | None, None), ArchiveColumn("created_at", Time),
         ArchiveColumn("finished_at", Time)],
        omitted=dict.fromkeys(("role", "attempts", "text", "ending", "sends_begun", "round", "stage_times",
                               "tool_use", "step", "direction", "director_id")),
        where="turns.finished_at IS NOT NULL",
        unless=f"COALESCE({ArchiveMessageRefColumn().write()} <= :last_message, 1 = 0)",
        is_bulky=True,
    ),
    ArchiveTable(
        "triggers", ArchiveSection.TIMELINE, ["conversation_id", "platform_id"],
        [ArchiveConversationIdColumn(), ArchiveColumn("platform_id", Id), ArchiveTurnIdColumn(shape=Token)],
        owner=ArchiveMessageRefColumn(), order=["message_seq"], omitted={"role": "0", "lineup": None},
        where=HAS_ENDED.format("triggers"),
        unless=NO_SUCH_TURN, is_bulky=True,
    ),
    ArchiveTable(
        "reply_parts", ArchiveSection.TIMELINE, ["conversation_id", "platform_id"],
        [ArchiveConversationIdColumn(), ArchiveColumn("platform_id", Id), ArchiveTurnIdColumn(shape=Token),
         ArchiveColumn("position", Count | None, None)],
        where=HAS_ENDED.format("reply_parts"), unless=NO_SUCH_TURN, is_bulky=True,
    ),
    ArchiveTable(
        "swipes", ArchiveSection.TIMELINE, ["message_seq", "position"],
        [ArchiveMessageConversationColumn(), ArchiveColumn("position", Count), ArchiveTurnIdColumn(default=None),
         ArchiveColumn("text"),
         ArchiveComputedColumn("ending", Ending, "done", "REPLACE(swipes.ending, 'pending', 'stopped')"),
         ArchiveColumn("failure", Token | None, None), ArchiveColumn("marks", Name, ""), CITATIONS,
         *_flags("is_discarded"), ArchiveColumn("origin", Count | None, None),
         ArchiveColumn("editor_id", Id | None, None), ArchiveColumn("created_at", Time)],
        owner=ArchiveMessageRefColumn(), is_bulky=True,
    ),
    ArchiveTable(
        "lore_activations", ArchiveSection.TIMELINE, ["message_seq", "entry_hash"],
        [ArchiveMessageConversationColumn(), ArchiveColumn("entry_hash", Token), ArchiveTurnIdColumn(shape=Token)],
        owner=ArchiveMessageRefColumn(), is_bulky=True,
    ),
    ArchiveTable(
        "message_data", ArchiveSection.TIMELINE, ["message_seq", "swipe", "namespace"],
        [ArchiveMessageConversationColumn(), ArchiveColumn("swipe", Count, 0), ArchiveColumn("namespace", Name),
         ArchiveColumn("version", Count, 0), ArchiveJsonColumn("entries", Object)],
        owner=ArchiveMessageRefColumn(), personal=ALWAYS, is_bulky=True,
    ),
    ArchiveTable(
        "message_recaps", ArchiveSection.TIMELINE, ["message_seq", "swipe"],
        [ArchiveConversationIdColumn(), ArchiveColumn("swipe", Count, 0),
         *_texts("text", "prefill", "reasoning", "error"),
         *_flags("is_included", "is_excluded", "is_edited", "is_outdated"),
         ArchiveMemberIdColumn("editor_id", Id | None, None)],
        owner=ArchiveMessageRefColumn(), omitted={"is_due": None}, personal=ALWAYS, is_bulky=True,
    ),
    ArchiveTable(
        "polls", ArchiveSection.TIMELINE, ["message_seq"],
        [ArchiveMessageConversationColumn(), ArchiveJsonColumn("options", dict[str, str]),
         ArchiveColumn("most_choices", Count, 1), *_flags("is_numbered", "is_secret", "is_closed")],
        owner=ArchiveMessageRefColumn(), omitted={"turn_id": None}, personal=ALWAYS, is_bulky=True,
    ),
    ArchiveTable(
        "reactions", ArchiveSection.TIMELINE, ["message_seq", "kind", "member_id", "choice"],
        [ArchiveMessageConversationColumn(), ArchiveColumn("kind", Literal["emoji", "vote"]),
         ArchiveMemberIdColumn("member_id", Id | Literal[""], ""), *_texts("choice"), ArchiveColumn("weight", Count, 1),
         ArchiveColumn("event_id", Id | None, None), ArchiveColumn("reacted_at", Time)],
        owner=ArchiveMessageRefColumn(), dated_by="reacted_at", personal="reactions.member_id = :member", is_bulky=True,
    ),
    ArchiveTable(
        "break_checks", ArchiveSection.TIMELINE, ["message_seq"],
        [ArchiveMessageConversationColumn()],
        owner=ArchiveMessageRefColumn(),
        is_bulky=True,
    ),
    ArchiveTable(
        "media", ArchiveSection.TIMELINE, ["id"],
        [ArchiveColumn("id", Token), ArchiveMessageConversationColumn(), ArchiveColumn("size", Count)],
        owner=ArchiveMessageRefColumn(), omitted={"source_id": None}, where="media.size > 0", personal=ALWAYS,
        folder=media.FOLDER,
    ),
    ArchiveTable(
        "attachment_readings", ArchiveSection.TIMELINE, ["message_seq", "position"],
        [ArchiveMessageConversationColumn(), ArchiveColumn("position", Count), *_texts("listing", "text", "line"),
         ArchiveColumn("kind", Literal["picture", "speech", "document", "unknown"])],
        owner=ArchiveMessageRefColumn(), omitted={"problem": "''", "tries": "0"},
        where="attachment_readings.text <> ''",
        personal=ALWAYS,
    ),
    ArchiveTable(
        "charges", ArchiveSection.TIMELINE, ["id"],
        [ArchiveColumn("id", Token), ArchiveMemberIdColumn("member_id", Id | Literal[""], ""),
         ArchiveTurnIdColumn(default=None), ArchiveColumn("purpose", Name), ArchiveColumn("model", Name, ""),
         ArchiveColumn("payer", Literal[*map(str, Payer)]), ArchiveColumn("day", Annotated[int, Field(ge=0, lt=10**6)]),
         *(ArchiveColumn(name, Amount, 0) for name in UsageFigures._fields)],
        omitted=dict.fromkeys(("held_until", "held_cost", "held_tokens"), "0") | {"held_for": "''"},
        personal="charges.member_id = :member", is_bulky=True, is_lasting=True,
    ),
    ArchiveTable(
        "recap_floors", ArchiveSection.TIMELINE, ["conversation_id"],
        [ArchiveConversationIdColumn(), *position("sent_at", "seq")],
    ),
    ArchiveTable(
        "rewinds", ArchiveSection.TIMELINE, ["id"],
        [ArchiveColumn("id", Token), ArchiveConversationIdColumn(), ArchiveColumn("number", Count),
         ArchiveColumn("role", Annotated[int, Field(ge=Role.MEMBER, le=Role.ADMIN)]),
         *position("after_at", "after_seq", Time), ArchiveColumn("since", Time), ArchiveColumn("until", Time),
         *position("window_at", "window_seq", Time), *position("floor_at", "floor_seq"),
         ArchiveJsonColumn("left_out_scenes", list[Token], []), REWOUND_BY, *_flags("is_undone")],
        omitted={"unextracted_seq": None},
    ),
    ArchiveTable(
        "recap_spans", ArchiveSection.TIMELINE, ["conversation_id", "with_imported", "after_at", "through_at"],
        [ArchiveConversationIdColumn(), *_flags("with_imported"), *position("after_at", "after_seq"),
         *position("through_at", "through_seq")],
    ),
    ArchiveTable(
        "scenes", ArchiveSection.MEMORIES, ["id"],
        [ArchiveColumn("id", Token), ArchiveConversationIdColumn(), ArchiveColumn("opened_at", Time),
         *position("ended_at", "end_seq", Time | None, None),
         ArchiveMemberTextColumn("named_by", Id | None, None, member="named_by", blank="NULL"),
         ArchiveMemberTextColumn("name", Name, "", member="named_by"), *_flags("is_hidden", "is_collapsed"),
         *_flags("is_included", default=1), ArchiveJsonColumn("metadata", Object, {}), REWOUND_BY],
        unless=f"EXISTS (SELECT 1 FROM scenes WHERE {HERE} AND end_seq = {ArchiveMessageRefColumn('end_seq').write()})",
    ),
    PROVENANCE,
    SOURCES,
    ArchiveTable(
        "retirements", ArchiveSection.MEMORIES, [],
        [ArchiveColumn("member_id", Id), ArchiveTurnIdColumn(default=None), ArchiveColumn("retired_at", Time)],
        owner=ArchiveProvenanceRefColumn(), order=["provenance_seq", "retired_at"],
        where="""(:with_replies = 1
                  OR NOT EXISTS (SELECT 1 FROM turns WHERE id = retirements.turn_id AND is_withdrawn = 1))""",
        personal=ALWAYS, member_may_import=True, is_detail=True,
    ),
    ArchiveTable(
        "facts", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveColumn("id", Token), ArchiveColumn("text", text(1500)),
         ArchiveMemberIdColumn("subject_id", Id | None, None), ArchiveMemberIdColumn("speaker_id"),
         *_flags("is_extracted", "is_pending"), ArchiveColumn("known_to", Token | None, None)],
        owner=ArchiveProvenanceRefColumn(), unless=_had("facts", "had.id = :id"),
        personal=ALWAYS, member_may_import=True,
    ),
    ArchiveTable(
        "notes", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveColumn("key", text(64)), ArchiveJsonColumn("value"),
         ArchiveColumn("item_state", Literal["", "open", "ticked", "removed"], "")],
        owner=ArchiveProvenanceRefColumn(), unless=_had("notes", "had.key = :key"),
    ),
    ArchiveTable(
        "working_parts", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveConversationIdColumn(), ArchiveColumn("scene_id", Token | Literal[""], ""),
         ArchiveColumn("part", text(64)), ArchiveColumn("value", text(64_000))],
        owner=ArchiveProvenanceRefColumn(),
        unless=_had("working_parts", "had.conversation_id = :conversation_id AND had.part = :part"),
    ),
    ArchiveTable(
        "appearances", ArchiveSection.MEMORIES, ["provenance_seq"], [ArchiveColumn("tags", Name)],
        owner=ArchiveProvenanceRefColumn(), personal=ALWAYS, member_may_import=True,
        unless=_had("appearances", """had.provenance_seq IN (
            SELECT old.seq FROM provenance old JOIN provenance new USING (group_id, author_id)
            WHERE new.group_id = :group AND new.uid = :provenance)"""),
    ),
    ArchiveTable(
        "nicknames", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveMemberIdColumn("member_id"), ArchiveColumn("name", text(LONGEST_NICKNAME))],
        owner=ArchiveProvenanceRefColumn(), personal=ALWAYS, member_may_import=True,
    ),
    ArchiveTable(
        "conditioning", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveColumn("persona_id", Token), ArchiveColumn("kind", Literal["reward", "correction"]),
         ArchiveColumn("reason", text(300))],
        owner=ArchiveProvenanceRefColumn(), personal=ALWAYS,
    ),
    ArchiveTable(
        "spotlights", ArchiveSection.MEMORIES, ["conversation_id", "member_id", "persona_id"],
        [ArchiveConversationIdColumn(), ArchiveMemberIdColumn("member_id"), ArchiveColumn("persona_id", Token),
         ArchiveColumn("position", Count)],
        personal="spotlights.member_id = :member",
    ),
    ArchiveTable(
        "player_characters", ArchiveSection.MEMORIES, ["conversation_id", "member_id", "set_at"],
        [ArchiveConversationIdColumn(), ArchiveMemberIdColumn("member_id"), ArchiveColumn("set_at", Time),
         ArchiveColumn("name", Name), ArchiveColumn("description", text(4000), "")],
        dated_by="set_at", personal="player_characters.member_id = :member",
    ),
    ArchiveTable(
        "schedules", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveColumn("id", Token), ArchiveColumn("kind", Literal["reminder", "prompt", "digest"]),
         ArchiveColumn("text", text(500)), ArchiveColumn("due_at", Time), ArchiveColumn("zone", Name),
         ArchiveColumn("rule", Name, ""), ArchiveColumn("gap", Time, 0), *_flags("is_random"),
         ArchiveColumn("phrase", Name, ""), ArchiveColumn("fired_at", Time, 0), ArchiveColumn("unheard", Count, 0),
         ArchiveColumn("ends_at", Time, 0), ArchiveMemberIdColumn("recipient_id", Id | None, None),
         *_flags("is_for_everyone")],
        owner=ArchiveProvenanceRefColumn(), personal=ALWAYS, member_may_import=True,
        where="schedules.kind <> 'post'",  # a plugin's post is a row only until it is sent
        omitted={"wake_at": ":due_at", **dict.fromkeys(("attempts", "sending_since", "window_after", "trouble"))},
    ),
    ArchiveTable(
        "recaps", ArchiveSection.MEMORIES, ["provenance_seq"],
        [ArchiveConversationIdColumn(), ArchiveColumn("kind", Literal["passage", "scene", "running"]),
         ArchiveColumn("scene_id", Token | Literal[""], ""), ArchiveColumn("version", Count, 1),
         ArchiveColumn("preference", Count, 0), *position("after_at", "after_seq"),
         *position("through_at", "through_seq"), ArchiveProvenanceRefColumn("basis_seq", Id | None, None),
         ArchiveColumn("text"), *_texts("hash", "model", "prompt"), *_flags("is_edited"),
         ArchiveJsonColumn("metadata", Object, {})],
        owner=ArchiveProvenanceRefColumn(), is_digest=lambda recap: not recap["basis"] and not recap["is_edited"],
        unless=f""":scene_id <> '' AND (NOT EXISTS (SELECT 1 FROM scenes WHERE {HERE} AND id = :scene_id)
                   OR {_had("recaps", "had.scene_id = :scene_id AND had.text = :text")})""",
        where=f"""(recaps.basis_seq IS NOT NULL OR recaps.is_edited = 1 OR recaps.conversation_id NOT IN (
                   SELECT r.conversation_id FROM recaps r WHERE r.basis_seq IN ({WITHOUT_CONSENT})))""",
    ),
    ArchiveTable(
        "documents", ArchiveSection.MEMORIES, ["id"],
        [ArchiveColumn("id", Token), ArchiveConversationIdColumn(), SHARING, ArchivePermissionsColumn(),
         ArchiveMemberIdColumn("uploader_id"), ArchiveColumn("name", Name), ArchiveColumn("size", Count),
         ArchiveColumn("digest", Token), ArchiveColumn("passages", Count), ArchiveColumn("added_at", Time),
         *_flags("is_pending"), ArchiveColumn("language", Name, "en")],
        dated_by="added_at", personal="documents.uploader_id = :member", member_may_import=True,
        folder=documents.FOLDER,
    ),
    ArchiveTable(
        "document_passages", ArchiveSection.MEMORIES, ["document_id", "position"],
        [ArchiveColumn("position", Count), ArchiveColumn("page", Count | None, None),
         ArchiveColumn("text", text(64_000))],
        owner=ArchiveForeignKeyColumn("document_id", to="documents"), personal=ALWAYS, member_may_import=True,
    ),
    ArchiveTable(
        "document_terms", ArchiveSection.MEMORIES, ["document_id", "term"],
        [ArchiveColumn("term", Annotated[int, Field(ge=-(2**63), lt=2**63)]),
         ArchiveJsonColumn("positions", list[Count])],
        owner=ArchiveForeignKeyColumn("document_id", to="documents"), personal=ALWAYS, member_may_import=True,
    ),
    ArchiveTable(
        "plugin_data", ArchiveSection.MEMORIES, ["plugin", "member_id", "key", "conversation_id"],
        [ArchiveColumn("plugin", Name), ArchiveMemberIdColumn("member_id", Id | Literal[""], ""),
         ArchiveColumn("key", text(64 << 10)), ArchiveJsonColumn("value"), ArchiveConversationIdColumn(), SHARING],
        order=["seq"], omitted=SEQ, personal="plugin_data.member_id = :member",
    ),
)  # fmt: skip
BY_NAME = {table.name: table for table in TABLES}
