"""The exact schema that the model is offered, for each combination of back ends; and what is refused."""

import json
from contextlib import AsyncExitStack

import pytest

from init.checks.media import check_pictures, check_voice
from init.environment import Environment
from init.wiring.http import lazy_client
from init.wiring.media import media_tools
from locales import Catalog, SetupError

TEXTS = Catalog().default
PROMPT = {"prompt": {"type": "string", "minLength": 1, "maxLength": 2000}}
SHAPE = {"shape": {"type": "string", "enum": ["square", "landscape", "portrait"]}}
NEGATIVE = {"negative_prompt": {"type": "string"}}
EDIT = {"edit": {"type": "boolean"}}
PERCENT = {"type": "number", "minimum": 0, "maximum": 100}
INPAINT = {"inpaint": {"type": "array", "items": PERCENT, "minItems": 4, "maxItems": 4}}
OUTPAINT = {"outpaint": {"type": "array", "items": {"type": "string", "enum": ["left", "right", "top", "bottom"]}}}
SCRIPT = {"script": {"type": "string", "minLength": 1, "maxLength": 1000}}
DESIGN = {"voice_description": {"type": "string", "minLength": 20, "maxLength": 1000}}

ADDRESS = "http://127.0.0.1:9/v1"  # never called
GENERIC = {"image_base_url": ADDRESS, "image_model": "flux"}
COMFYUI = {"image_provider": "comfyui", "image_base_url": ADDRESS, "image_model": "sdxl"}
SPEECH = {"voice_base_url": ADDRESS, "voice_model": "tts-1"}
ELEVEN = {"voice_provider": "elevenlabs", "voice_base_url": ADDRESS, "voice_id": "v", "voice_api_key": "k"}
IMAGES = [
    ({}, None),
    (GENERIC, PROMPT),
    (GENERIC | {"image_model": "gpt-image-1"}, PROMPT | SHAPE),
    (GENERIC | {"image_workflow_supports": "txt2img,img2img"}, PROMPT | EDIT),
    (GENERIC | {"image_workflow_supports": "txt2img,inpaint"}, PROMPT | INPAINT),
    (GENERIC | {"image_workflow_supports": "txt2img, Outpaint"}, PROMPT | OUTPAINT),
    (GENERIC | {"image_workflow_supports": "txt2img negative_prompt"}, PROMPT | NEGATIVE),
    (COMFYUI, PROMPT | NEGATIVE | EDIT | SHAPE),
    (COMFYUI | {"image_workflow_supports": "txt2img", "image_sizes": "512x512"}, PROMPT),
    (
        COMFYUI | {"image_workflow_supports": "txt2img,img2img,inpaint,outpaint,negative_prompt"},
        PROMPT | NEGATIVE | EDIT | INPAINT | OUTPAINT | SHAPE,
    ),
]
VOICES = [  # and whether the model is told of cues
    ({}, None, False),
    (SPEECH, SCRIPT, False),
    (SPEECH | {"voice_model": "gpt-4o-mini-tts"}, SCRIPT | DESIGN, False),
    (SPEECH | {"voice_supports": "script_markup"}, SCRIPT, True),
    (ELEVEN, SCRIPT | DESIGN, True),
    (ELEVEN | {"voice_model": "eleven_multilingual_v2"}, SCRIPT | DESIGN, False),
    (ELEVEN | {"voice_supports": "none"}, SCRIPT, False),
]


def schema(properties):
    required = list(properties or ())[:1]
    return properties and {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def without_words(schema):
    if not isinstance(schema, dict):
        return schema
    return {key: without_words(value) for key, value in schema.items() if key != "description"}


def graph(**inputs):
    return {"1": {"class_type": "Anything", "inputs": inputs}}


@pytest.mark.parametrize(("image_variables", "image"), IMAGES)
async def test_the_model_is_offered_exactly_what_the_back_ends_can_do(stage, image_variables, image):
    for voice_variables, voice, has_cues in VOICES:
        await stage.start(**image_variables, **voice_variables)
        await stage.prompt()

        offered = {name: tool["parameters"] for name, tool in stage.model.last.tools.items()}
        assert without_words(offered.get("generate_image")) == schema(image)
        assert without_words(offered.get("generate_voice_message")) == schema(voice), voice_variables
        assert ("[whispers]" in str(offered)) == has_cues, voice_variables


async def test_status_and_imagine_say_that_there_is_no_back_end(world):
    status = await world.command(world.ben, "status")
    [line] = [line for line in status.text.splitlines() if "generate_image" in line]

    assert "no back end" in line
    assert "generate_voice_message" in line
    assert "no back end" in (await world.typed(world.ben, "/imagine a fox")).text


async def test_defaults_that_a_workflow_cannot_meet_are_dropped(tmp_path):
    (path := tmp_path / "workflow.json").write_text(json.dumps(graph(text="{{prompt}}")))
    environment = Environment(image_provider="comfyui", image_workflow=path)

    async with AsyncExitStack() as opened:
        tool = media_tools(environment, TEXTS, lazy_client(opened), accounts=()).image
    assert without_words(tool.spec.parameters) == schema(PROMPT | SHAPE)


@pytest.mark.parametrize(
    ("variables", "workflow", "said"),
    [
        ({"image_api_key": "k", "image_model": "m"}, None, "IMAGE_BASE_URL is not set"),
        ({"image_base_url": ADDRESS}, None, "IMAGE_MODEL is not set"),
        ({"image_provider": "comfyui"}, None, "IMAGE_MODEL is not set"),
        ({"image_provider": "openai", "image_model": "m"}, None, "IMAGE_API_KEY is not set"),
        (GENERIC | {"image_workflow_supports": "upscale"}, None, "unknown feature upscale. Use only these: txt2img"),
        (GENERIC | {"image_workflow_supports": "negative_prompt"}, None, "Add txt2img"),
        (GENERIC | {"image_sizes": "big"}, None, "IMAGE_SIZES"),
        (GENERIC | {"image_sizes": "512x512,768x768"}, None, "IMAGE_SIZES"),
        (GENERIC, graph(text="{{prompt}}"), "only ComfyUI runs workflows"),
        (COMFYUI | {"image_workflow": "missing.json"}, None, "missing.json cannot be read"),
        (COMFYUI, {"nodes": [], "links": []}, "Export (API)"),
        (COMFYUI, graph(text="a fox"), "needs {{prompt}}"),
        (COMFYUI, graph(text="{{prompt}}", steps="{{steps}}"), "has {{steps}}"),
        (COMFYUI, {"txt2img": graph(text="{{prompt}}"), "upscale": {}}, "a graph with the unknown name upscale"),
        (COMFYUI, {"txt2img": graph(text="{{prompt}}"), "img2img": graph(text="{{prompt}}")}, "needs {{image}}"),
        (COMFYUI | {"image_workflow_supports": "txt2img,inpaint"}, graph(text="{{prompt}}"), "has inpaint, but"),
        ({"voice_api_key": "k"}, None, "VOICE_BASE_URL is not set"),
        ({"voice_base_url": ADDRESS}, None, "VOICE_MODEL is not set"),
        ({"voice_provider": "elevenlabs", "voice_api_key": "k"}, None, "VOICE_ID is not set"),
        ({"voice_provider": "elevenlabs", "voice_id": "v"}, None, "VOICE_API_KEY is not set"),
        (SPEECH | {"voice_supports": "ssml"}, None, "VOICE_SUPPORTS contains the unknown feature ssml"),
    ],
)
async def test_a_wrong_configuration_says_what_to_mend(tmp_path, variables, workflow, said):
    if workflow:
        (path := tmp_path / "workflow.json").write_text(json.dumps(workflow))
        variables = variables | {"image_workflow": path}

    check = check_voice if any(name.startswith("voice") for name in variables) else check_pictures
    with pytest.raises(SetupError) as raised:
        await check(Environment(**variables), TEXTS)
    assert said in raised.value.explain(TEXTS)
