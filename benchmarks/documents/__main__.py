"""How many questions find their passage among the first three, and how many unrelated messages find any."""

import asyncio
import tempfile
import tomllib
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from benchmarks.recall.groups import fill
from bot.core.uploads import Upload
from bot.memory.documents.search import DocumentSearch
from bot.memory.documents.uploader import DocumentSubmission, DocumentUploader
from init.environment import load_environment
from init.wiring.recall import document_search, open_recall
from repositories.audience.predicate import Audience
from repositories.records import Member
from repositories.storage import GroupStore, open_storage

HERE = Path(__file__).parent
CONVERSATION = "general"
LIMIT = 3  # as many full passages as the default prompt has room for


async def add(store: GroupStore, path: Path) -> None:
    data = await asyncio.to_thread(path.read_bytes)
    upload = Upload(path.name, len(data), lambda: asyncio.sleep(0, data))
    submission = DocumentSubmission(upload, Member("ada", "Ada"), CONVERSATION, 0, True, is_pending=False)
    await DocumentUploader().add(store.documents, submission, most=200)


async def report(method: str, search: DocumentSearch, store: GroupStore) -> None:
    async def quoted(text: str) -> str:
        found = await search.find(store, Audience(CONVERSATION), text, limit=LIMIT, may_be_a_remark=True)
        return "\n".join(each.passage.text for each in found)

    questions = tomllib.loads((HERE / "questions.toml").read_text("utf-8"))
    print(method)
    for name, answers in questions["answers"].items():
        found = [answer in await quoted(question) for question, answer in answers.items()]
        print(f"  {name:<20} answer found for {sum(found)} of {len(found)}")
    wrong = [bool(await quoted(text)) for text in questions["unrelated"]]
    print(f"  {'unrelated':<20} something found for {sum(wrong)} of {len(wrong)}")


async def main(files: Sequence[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with open_storage(Path(folder), None) as storage, open_recall(load_environment()) as recall:
            store = await fill(storage, "club", [CONVERSATION], [])
            for path in files:
                await add(store, path)
            await report("No embeddings", DocumentSearch(), store)
            if (search := document_search(recall)).semantic:
                while await search.semantic.embed_batch(store):
                    pass
                await report("With embeddings", search, store)


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, help="further documents for the group to hold")
    asyncio.run(main([*sorted((HERE / "samples").iterdir()), *parser.parse_args().others]))
