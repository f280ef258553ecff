"""Builds the picture, video and voice tools, and the transcriber, on the back ends that the environment names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import TypeVar

from pydantic import SecretStr

from bot.config.images import IMAGE_NEGATIVE_TAGS, IMAGE_TAGS
from bot.providers.account import ProviderAccount
from bot.providers.compatible import OPENAI_URL
from bot.providers.transcription import Transcriber
from init.environment import Environment
from init.wiring.http import LazyClient
from init.wiring.spending import image_rate, video_rate, voice_rate
from locales import SetupError, Texts
from tools.images import comfyui, novelai
from tools.images import openai as openai_images
from tools.images.backend import ImageBackend, ImageFeature, ImageSize
from tools.images.tool import GenerateImageTool, ImageTagSettings
from tools.media.client import MediaApiClient
from tools.video import comfyui as comfyui_videos
from tools.video import veo
from tools.video.backend import LARGEST_VIDEO, VideoBackend
from tools.video.tool import GenerateVideoTool, VideoJobStarter
from tools.voice import elevenlabs
from tools.voice import openai as openai_speech
from tools.voice.backend import VoiceBackend, VoiceFeature
from tools.voice.tool import GenerateVoiceMessageTool

F = TypeVar("F", bound=StrEnum)
COMFYUI_URL = "http://127.0.0.1:8188"
DEFAULT_VIDEO_SECONDS = (4,)
SIZE = re.compile(r"([1-9]\d{1,3})x([1-9]\d{1,3})")
VEO_VERSION = re.compile(r"(/v1\w*)?/*$")
ENDPOINT_PATH = re.compile(r"(/images/generations|/ai/generate-image|/audio/\w+)?/*$")  # people paste the whole address


@dataclass(frozen=True)
class MediaTools:
    """The two tools that generate media: one for pictures, and one for voice messages."""

    image: GenerateImageTool
    voice: GenerateVoiceMessageTool


def media_tools(
    environment: Environment, texts: Texts, client: LazyClient, accounts: Collection[ProviderAccount]
) -> MediaTools:
    """Build both tools. One with no back end is still registered, so that `/status` can say why it is not offered."""
    return MediaTools(
        GenerateImageTool(
            image_backend(environment, client),
            ImageTagSettings(IMAGE_TAGS, IMAGE_NEGATIVE_TAGS, _operators_negative_tags(environment)),
            partial(image_rate, environment, accounts),
            texts,
        ),
        GenerateVoiceMessageTool(voice_backend(environment, client), voice_rate(environment), texts),
    )


def video_tool(environment: Environment, texts: Texts, client: LazyClient, jobs: VideoJobStarter) -> GenerateVideoTool:
    backend, tags = video_backend(environment, client), ImageTagSettings(IMAGE_TAGS, IMAGE_NEGATIVE_TAGS)
    return GenerateVideoTool(backend, jobs, tags, video_rate(environment, backend), texts)


def _operators_negative_tags(environment: Environment) -> str:
    if (typed := environment.image_negative_tags) is None:
        return novelai.DEFAULT_NEGATIVE_TAGS if environment.image_provider == "novelai" else ""
    return "" if typed.casefold() == "none" else typed


def image_backend(environment: Environment, client: LazyClient) -> ImageBackend | None:
    if not _is_set_up(environment, "image"):
        return None
    declared = _features(environment.image_workflow_supports, ImageFeature, "IMAGE_WORKFLOW_SUPPORTS")
    if declared is not None and not declared - {ImageFeature.NEGATIVE_PROMPT}:
        raise SetupError("media.operator.no_mode")
    if environment.image_provider == "comfyui":
        return _comfyui(environment, declared, client)
    if environment.image_workflow:
        raise SetupError("media.operator.workflow_unused", prefix="IMAGE")
    if environment.image_provider == "novelai":
        return _novelai(environment, declared or novelai.SUPPORTS, client)
    model = _required(environment.image_model, "IMAGE_MODEL")
    sizes = _sizes(environment.image_sizes, openai_images.default_sizes(model))
    service = _openai(environment.image_base_url, environment.image_api_key, "IMAGE_API_KEY", client)
    return openai_images.OpenAIImageBackend(service, model, declared or openai_images.DEFAULT_SUPPORTS, sizes)


def _comfyui(environment: Environment, declared: frozenset[ImageFeature] | None, client: LazyClient) -> ImageBackend:
    path = environment.image_workflow or comfyui.DEFAULT_WORKFLOW
    workflow = comfyui.load_workflow(path)
    supports = declared or comfyui.DEFAULT_SUPPORTS & comfyui.features_of(workflow)
    if lacking := supports - comfyui.features_of(workflow):
        raise SetupError("media.operator.workflow_lacks", feature=min(lacking), path=path)
    model = _required(environment.image_model, "IMAGE_MODEL") if workflow.uses("model") else ""
    sizes = _sizes(environment.image_sizes, comfyui.DEFAULT_SIZES)
    service = _service(environment.image_base_url or COMFYUI_URL, _bearer(environment.image_api_key), client)
    return comfyui.ComfyUIBackend(service, model, supports, sizes, workflow)


def _novelai(environment: Environment, supports: frozenset[ImageFeature], client: LazyClient) -> ImageBackend:
    if lacking := supports - novelai.SUPPORTS:
        raise SetupError("media.operator.novelai_lacks", feature=min(lacking))
    sizes = _sizes(environment.image_sizes, novelai.DEFAULT_SIZES)
    if not all(map(novelai.is_valid_size, sizes.values())):
        raise SetupError("media.operator.novelai_sizes")
    if not environment.image_api_key:
        raise SetupError("media.operator.missing", name="IMAGE_API_KEY")
    service = _service(environment.image_base_url or novelai.BASE_URL, _bearer(environment.image_api_key), client)
    return novelai.NovelAIImageBackend(service, environment.image_model or novelai.DEFAULT_MODEL, supports, sizes)


def video_backend(environment: Environment, client: LazyClient) -> VideoBackend | None:
    if not any(name.startswith("video_") and value is not None for name, value in environment):
        return None
    durations = tuple(dict.fromkeys(environment.video_seconds or DEFAULT_VIDEO_SECONDS))
    build = _veo if _required(environment.video_provider, "VIDEO_PROVIDER") == "veo" else _comfyui_videos
    return build(environment, durations, client)


def _veo(environment: Environment, durations: tuple[int, ...], client: LazyClient) -> VideoBackend:
    if environment.video_workflow:
        raise SetupError("media.operator.workflow_unused", prefix="VIDEO")
    if environment.video_sizes or not set(durations) <= set(veo.DURATIONS):
        raise SetupError("media.operator.veo_limits", seconds=", ".join(map(str, veo.DURATIONS)))
    key = environment.video_api_key
    credentials = {"x-goog-api-key": _required(key.get_secret_value() if key else None, "VIDEO_API_KEY")}
    root = VEO_VERSION.sub("", environment.video_base_url or veo.VERTEX_URL)
    kind: type[veo.VertexVeoBackend | veo.GeminiVeoBackend]
    if project := environment.video_project:
        kind, path = veo.VertexVeoBackend, f"/v1/projects/{project}/locations/{veo.VERTEX_LOCATION}/publishers/google"
    elif root.endswith(".googleapis.com"):
        raise SetupError("media.operator.veo_project")
    else:
        kind, path = veo.GeminiVeoBackend, "/v1beta"
    service = MediaApiClient(client(), root + path, credentials, LARGEST_VIDEO)
    return kind(service, (environment.video_model or veo.DEFAULT_MODEL).removeprefix("models/"), durations)


def _comfyui_videos(environment: Environment, durations: tuple[int, ...], client: LazyClient) -> VideoBackend:
    if not environment.video_workflow:
        raise SetupError("media.operator.missing", name="VIDEO_WORKFLOW")
    workflow = comfyui_videos.WORKFLOW_FORMAT.load(environment.video_workflow)
    sizes = _sizes(environment.video_sizes, comfyui_videos.DEFAULT_SIZES, "VIDEO")
    service = _service(environment.video_base_url or COMFYUI_URL, _bearer(environment.video_api_key), client)
    return comfyui_videos.ComfyUIVideoBackend(
        replace(service, largest_answer=LARGEST_VIDEO),
        _required(environment.video_model, "VIDEO_MODEL") if workflow.uses("model") else "",
        sizes if workflow.uses("width") else dict([next(iter(sizes.items()))]),
        durations if workflow.uses("seconds") else durations[:1],
        workflow,
    )


def voice_backend(environment: Environment, client: LazyClient) -> VoiceBackend | None:
    if not _is_set_up(environment, "voice"):
        return None
    declared = _features(environment.voice_supports, VoiceFeature, "VOICE_SUPPORTS")
    base_url, key = environment.voice_base_url, environment.voice_api_key
    if environment.voice_provider == "elevenlabs":
        model, voice = environment.voice_model or elevenlabs.DEFAULT_MODEL, _required(environment.voice_id, "VOICE_ID")
        credentials = {"xi-api-key": _required(key.get_secret_value() if key else None, "VOICE_API_KEY")}
        supports = elevenlabs.default_supports(model) if declared is None else declared
        root = (base_url or elevenlabs.BASE_URL).rstrip("/").removesuffix("/v1")
        return elevenlabs.ElevenLabsVoiceBackend(_service(f"{root}/v1", credentials, client), model, voice, supports)
    model = _required(environment.voice_model, "VOICE_MODEL")
    voice = environment.voice_id or openai_speech.DEFAULT_VOICE
    supports = openai_speech.default_supports(model) if declared is None else declared
    return openai_speech.OpenAIVoiceBackend(_openai(base_url, key, "VOICE_API_KEY", client), model, voice, supports)


def _is_set_up(environment: Environment, prefix: str) -> bool:
    """Whether any such variable is set. Raises if none gives an address: a key is never sent to a guessed one."""
    given = {name for name, value in environment if name.startswith(f"{prefix}_") and value is not None}
    if given and not given & {f"{prefix}_provider", f"{prefix}_base_url"}:
        raise SetupError("media.operator.no_address", prefix=prefix.upper())
    return bool(given)


def _required(value: str | None, name: str) -> str:
    if not value:
        raise SetupError("media.operator.missing", name=name)
    return value


def _features(typed: Sequence[str] | None, known: type[F], name: str) -> frozenset[F] | None:
    if typed is None:
        return None
    words = {word.casefold() for word in typed} - {"none"}
    if unknown := words - set(known):
        raise SetupError("media.operator.unknown_feature", name=name, feature=min(unknown), known=", ".join(known))
    return frozenset(map(known, words))


def _sizes(typed: Sequence[str] | None, default: Sequence[ImageSize], prefix: str = "IMAGE") -> dict[str, ImageSize]:
    sizes = [
        ImageSize(int(match[1]), int(match[2])) for each in typed or () if (match := SIZE.fullmatch(each.casefold()))
    ]
    by_shape = {size.shape: size for size in sizes or default}
    if typed and not len(typed) == len(sizes) == len(by_shape):
        raise SetupError("media.operator.sizes", prefix=prefix)
    return by_shape


def _openai(base_url: str | None, key: SecretStr | None, key_name: str, client: LazyClient) -> MediaApiClient:
    if not base_url and not key:  # other servers may need none
        raise SetupError("media.operator.missing", name=key_name)
    return _service(base_url or OPENAI_URL, _bearer(key), client)


def _bearer(key: SecretStr | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}


def _service(base_url: str, credentials: dict[str, str], client: LazyClient) -> MediaApiClient:
    return MediaApiClient(client(), ENDPOINT_PATH.sub("", base_url), credentials)


def make_transcriber(environment: Environment, client: LazyClient) -> Transcriber | None:
    if not _is_set_up(environment, "transcription"):
        return None
    model = _required(environment.transcription_model, "TRANSCRIPTION_MODEL")
    base_url, key = environment.transcription_base_url, environment.transcription_api_key
    return Transcriber(_openai(base_url, key, "TRANSCRIPTION_API_KEY", client), model, environment.bot_name)
