"""NovelAI, Veo and ComfyUI's video jobs on loopback, each refusing what the real service refuses."""

import asyncio
import base64
import io
import json
import zipfile

from aiohttp import web

from tests.media.studio import KEY, opened, picture
from tests.support.loopback import json_response, start_server


def box(kind, content):
    return (8 + len(content)).to_bytes(4) + kind + content


def mp4(frames=b"frames", tags=b""):
    index = box(b"mvhd", bytes(100)) + (box(b"udta", tags) if tags else b"")
    return box(b"ftyp", b"isom\0\0\2\0isomavc1") + box(b"mdat", frames) + box(b"moov", index)


def google_error(code, status, message, reason=None):
    details = [{"reason": reason}] if reason else []
    return json_response({"error": {"code": code, "message": message, "status": status, "details": details}}, code)


class NovelAI:
    def __init__(self):
        self.orders, self.is_generating, self.instead = [], False, None

    async def start(self):
        @web.middleware
        async def authorised(request, handler):
            if request.headers.get("Authorization") != f"Bearer {KEY}":
                return self._error(401, "Unauthorized")
            return await handler(request) if self.instead is None else self.instead

        routes = [web.post("/ai/generate-image", self._generate), web.get("/user/subscription", self._subscription)]
        self.runner, address = await start_server(routes, middlewares=[authorised], client_max_size=1 << 25)
        self.variables = {"IMAGE_PROVIDER": "novelai", "IMAGE_BASE_URL": address, "IMAGE_API_KEY": KEY}

    def _error(self, status, message):
        return json_response({"statusCode": status, "message": message}, status)

    async def _subscription(self, request):
        return json_response({"tier": 3, "active": True})

    async def _generate(self, request):
        if self.is_generating:
            return self._error(429, "Concurrent generation is locked")
        self.is_generating = True
        try:
            order = await request.json()
            return await asyncio.to_thread(self._draw, order)
        finally:
            self.is_generating = False

    def _draw(self, order):
        given = order["parameters"]
        size = width, height = given["width"], given["height"]
        if width % 64 or height % 64 or width * height > 3 << 20:
            return self._error(400, "Invalid resolution")
        if not order["model"].endswith("-3") and not {"v4_prompt", "v4_negative_prompt"} <= given.keys():
            return self._error(500, "Internal Server Error")
        if order["action"] == "img2img" and opened(base64.b64decode(given["image"])).size != size:
            return self._error(400, "The image does not have the requested size")
        self.orders.append(order)
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("image_0.png", picture(size=size))
        return web.Response(body=file.getvalue(), content_type="binary/octet-stream")


class Veo:
    """Vertex AI and the Gemini API, and on a second port the storage that the latter redirects its downloads to."""

    VERTEX = "/v1/projects/harbour/locations/us-central1/publishers/google/models/{model}"

    def __init__(self):
        self.orders, self.storage_requests, self.video = [], [], mp4()
        self.ends_as = "made"  # or filtered, failed, forgotten, outage; None while it runs
        self.answers = asyncio.Event()  # a request for a video
        self.answers.set()

    async def start(self):
        @web.middleware
        async def authorised(request, handler):
            if request.headers.get("x-goog-api-key") != KEY:
                return google_error(400, "INVALID_ARGUMENT", "API key not valid.", "API_KEY_INVALID")
            if not request.match_info.get("model", "veo-3.1-").startswith("veo-3.1-"):
                return google_error(404, "NOT_FOUND", "Model is not found")
            return await handler(request)

        routes = [
            web.post(f"{self.VERTEX}:predictLongRunning", self._predict),
            web.post(f"{self.VERTEX}:fetchPredictOperation", self._operation),
            web.post("/v1beta/models/{model}:predictLongRunning", self._predict),
            web.get("/v1beta/models/{model}", self._model),
            web.get("/v1beta/models/{model}/operations/{id}", self._operation),
            web.get("/v1beta/files/abc123:download", self._to_download),
            web.get("/download/v1beta/files/abc123:download", self._to_storage),
        ]
        self.runner, self.address = await start_server(routes, middlewares=[authorised], client_max_size=1 << 25)
        self.storage_runner, self._storage = await start_server([web.get("/blob", self._blob)])
        self.gemini = {"VIDEO_PROVIDER": "veo", "VIDEO_BASE_URL": self.address, "VIDEO_API_KEY": KEY}
        self.variables = self.gemini | {"VIDEO_PROJECT": "harbour"}

    async def _model(self, request):
        name = f"models/{request.match_info['model']}"
        return json_response({"name": name, "supportedGenerationMethods": ["predictLongRunning"]})

    async def _predict(self, request):
        order, model = await request.json(), request.match_info["model"]
        if not order.get("instances"):
            return google_error(400, "INVALID_ARGUMENT", "Empty instances.")
        [instance], given = order["instances"], order["parameters"]
        known = {"aspectRatio", "durationSeconds", "resolution", "sampleCount"}
        known |= {"generateAudio"} if "/projects/" in request.path else set()
        if (
            given.keys() - known - (set() if "lite" in model else {"negativePrompt"})
            or given.get("durationSeconds", 8) not in (4, 6, 8)
            or given.get("aspectRatio", "16:9") not in ("16:9", "9:16")
            or ("image" in instance and instance["image"].keys() != {"bytesBase64Encoded", "mimeType"})
            or "forbidden" in instance["prompt"]
        ):
            return google_error(400, "INVALID_ARGUMENT", "The request is not supported by this model.")
        self.orders.append(instance | given)
        await self.answers.wait()
        resource = request.path.split("/", 2)[2].removesuffix(":predictLongRunning")
        return json_response({"name": f"{resource}/operations/op{len(self.orders)}"})

    async def _operation(self, request):
        is_vertex = request.method == "POST"
        state = {"name": (await request.json())["operationName"] if is_vertex else request.path.split("/", 2)[2]}
        assert f"models/{request.match_info['model']}/operations/" in state["name"]
        match self.ends_as:
            case None:
                return json_response(state)
            case "outage":
                return google_error(503, "UNAVAILABLE", "The service is currently unavailable.")
            case "forgotten":
                return google_error(404, "NOT_FOUND", "Operation not found")
            case "failed":
                return json_response(state | {"done": True, "error": {"code": 13, "message": "Internal issue."}})
            case "filtered":
                result = {"raiMediaFilteredCount": 1, "raiMediaFilteredReasons": ["It shows a real person."]}
            case _ if is_vertex:
                encoded = base64.b64encode(self.video).decode()
                result = {"videos": [{"bytesBase64Encoded": encoded, "mimeType": "video/mp4"}]}
            case _:
                uri = "https://generativelanguage.googleapis.com/v1beta/files/abc123:download?alt=media"
                result = {"generatedSamples": [{"video": {"uri": uri}}]}
        response = result if is_vertex else {"generateVideoResponse": result}
        return json_response(state | {"done": True, "response": response})

    async def _to_download(self, request):
        assert request.query["alt"] == "media"
        raise web.HTTPFound(f"/download{request.path_qs}")

    async def _to_storage(self, request):
        raise web.HTTPFound(f"{self._storage}/blob")

    async def _blob(self, request):
        self.storage_requests.append(request)
        return web.Response(body=self.video, content_type="video/mp4")


class ComfyUIVideos:
    NODES = ("CLIPTextEncode", "SaveVideo")
    FILE = {"filename": "clip_00001_.mp4", "subfolder": "video", "type": "output"}  # noqa: RUF012
    OUTPUTS = {  # noqa: RUF012
        "core": {"images": [FILE], "animated": [True]},
        "helper_suite": {"gifs": [FILE | {"format": "video/h264-mp4", "frame_rate": 16, "workflow": "clip.png"}]},
        "still": {"images": [FILE | {"filename": "still.png"}]},
    }

    def __init__(self):
        self.orders, self.queue, self.history = [], [], {}

    async def start(self):
        routes = [
            web.post("/prompt", self._prompt),
            web.get("/queue", self._queue),
            web.get("/history/{job}", self._history),
            web.get("/view", self._view),
            web.get("/object_info", self._nodes),
        ]
        self.runner, self.address = await start_server(routes)

    def variables(self, folder, node="SaveVideo"):
        graph = {
            "1": {"class_type": "CLIPTextEncode", "inputs": {"text": "{{prompt}}"}},
            "2": {"class_type": "CLIPTextEncode", "inputs": {"text": "{{negative_prompt}}"}},
            "3": {"class_type": node, "inputs": {"filename_prefix": "a-private-path"}},
        }
        (path := folder / "video.json").write_text(json.dumps(graph))
        return {"VIDEO_PROVIDER": "comfyui", "VIDEO_BASE_URL": self.address, "VIDEO_WORKFLOW": str(path)}

    def finish(self, output):
        """End the running job with one of `OUTPUTS`, or else with an error."""
        status = {"status_str": "success" if output in self.OUTPUTS else "error", "messages": []}
        outputs = {"3": self.OUTPUTS[output]} if output in self.OUTPUTS else {}
        self.history[self.queue.pop(0)[1]] = {"outputs": outputs, "status": status}

    def restart(self):
        self.queue, self.history = [], {}

    async def _prompt(self, request):
        self.orders.append(graph := (await request.json())["prompt"])
        self.queue.append([number := len(self.orders), f"job{number}", graph, {}, ["3"]])
        return json_response({"prompt_id": f"job{number}", "number": number, "node_errors": {}})

    async def _queue(self, request):
        return json_response({"queue_running": self.queue[:1], "queue_pending": self.queue[1:]})

    async def _history(self, request):
        return json_response({job: entry for job, entry in self.history.items() if job == request.match_info["job"]})

    async def _view(self, request):
        if dict(request.query) != self.FILE:
            raise web.HTTPNotFound
        return web.Response(body=mp4(tags=json.dumps(self.orders[-1]).encode()), content_type="video/mp4")

    async def _nodes(self, request):
        return json_response({node: {"input": {"required": {}}} for node in self.NODES})
