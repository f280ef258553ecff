"""Says in plain sentences where a conversation's memory shows, and why not elsewhere."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.core.messages import platform_of
from bot.core.platform.web_chat import WEB
from bot.services.sharing import Obstacle, describe_outsider
from bot.transfer.reader import DETACHED
from locales import Texts
from repositories.audience.permissions import ChannelPermissions
from repositories.audience.predicate import AccessLevel, SharingMode
from repositories.groups.conversations import Conversation

MOST_NAMES = 4  # in one sentence


@dataclass(frozen=True)
class SharingWording:
    """Words the audience rule for one group. It speaks of roles only where a channel has permissions."""

    texts: Texts
    roles: Mapping[str, str]  # names by id
    is_a_server: bool
    home_id: str | None  # the group's

    def reason(self, conversation: Conversation) -> str:
        """Why the conversation's memory shows where it does."""
        access = conversation.access
        if conversation.reach == "permitted" and isinstance(access, ChannelPermissions):
            return self._readers(access)
        return self.texts(f"dashboard.sharing.reason.{self._kind(conversation)}")

    def listed(self, names: Sequence[str]) -> str:
        shown, more = self.texts("dashboard.sharing.comma").join(names[:MOST_NAMES]), len(names) - MOST_NAMES
        return self.texts("commands.group.and_more", names=shown, count=more) if more > 0 else shown

    def by_obstacle(self, direction: str, obstacles: Mapping[Conversation, Obstacle]) -> dict[str, list[Conversation]]:
        """Group conversations by the sentence that says why memory does not pass, the commonest first."""
        groups, prefix = defaultdict[str, list[Conversation]](list), f"dashboard.sharing.{direction}"
        for conversation, obstacle in obstacles.items():
            if isinstance(obstacle, str):
                sentence = self.texts(f"{prefix}.{obstacle}")
            else:
                sentence = self.texts(f"{prefix}.outsider", who=describe_outsider(obstacle, self.roles, self.texts))
            groups[sentence].append(conversation)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    def _kind(self, conversation: Conversation) -> str:
        if conversation.access is AccessLevel.UNKNOWN:
            return "unknown"
        if conversation.sharing is not SharingMode.AUTO:
            return "declared_open" if conversation.sharing is SharingMode.OPEN else "declared_restricted"
        if conversation.is_private_thread:
            return "private_thread"
        if conversation.access is AccessLevel.IMPORTED:
            return "imported_apart" if self.is_a_server else "imported"
        if conversation.access is AccessLevel.PRIVATE and platform_of(conversation.id).endswith(DETACHED):
            return "imported_restricted"
        if conversation.access is AccessLevel.PRIVATE:
            return "direct" if conversation.is_direct else "web" if platform_of(conversation.id) == WEB else "linked"
        if conversation.access is AccessLevel.PUBLIC:
            return "public"
        return "own_chat" if conversation.home_id == self.home_id else "imported_open"

    def _readers(self, permissions: ChannelPermissions) -> str:
        view = permissions.view
        if view.everyone:
            return self.texts("dashboard.sharing.reason.not_everyone")
        role_ids = view.allowed | (view.granted - view.denied)
        if not (roles := [name for role_id, name in self.roles.items() if role_id in role_ids]):
            return self.texts("dashboard.sharing.reason.by_name")
        key = "by_role_and_name" if view.allowed_members else "by_role"
        return self.texts(f"dashboard.sharing.reason.{key}", roles=self.listed(roles), count=len(roles))
