"""The batcher, the keys and the address, without a server."""

import asyncio
import threading

import pytest

from modstream.api.batcher import Batcher
from modstream.api.keys import Keys
from modstream.api.refusal import Refusal
from modstream.api.server import run_server
from modstream.config import Config
from modstream.errors import UserError
from modstream.inference.job import current_job


def test_a_request_with_many_texts_takes_turns_with_a_later_one():
    order, gate = [], threading.Event()

    def work(texts):
        gate.wait()
        order.extend(text[0] for text in texts)
        return [text[0] for text in texts]

    async def both():
        batcher = Batcher(queue_size=64, timeout=600)
        first = asyncio.create_task(batcher.run(work, ["a" * 15_000] * 20))
        second = asyncio.create_task(batcher.run(work, ["b" * 15_000, "c" * 15_000]))
        asyncio.get_running_loop().call_soon(gate.set)
        return await first, await second

    assert asyncio.run(both()) == (["a"] * 20, ["b", "c"])
    assert "".join(order[:4]) == "abac"


def test_a_request_that_runs_out_of_time_is_refused_and_the_rest_of_it_is_not_scored():
    seen, gate = [], threading.Event()

    def work(texts):
        gate.wait()
        seen.extend((text[0], current_job().abandoned.is_set()) for text in texts)
        return texts

    async def stuck():
        batcher = Batcher(queue_size=64, timeout=0.2)
        requests = [batcher.run(work, [letter * 15_000] * 3) for letter in "ab"]
        refusals = await asyncio.gather(*requests, return_exceptions=True)
        gate.set()
        while not seen:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        return [refusal.status for refusal in refusals], batcher.idle

    assert asyncio.run(stuck()) == ([503, 429], True)
    assert seen == [("a", True)]


def test_with_no_keys_it_listens_on_loopback_only():
    config = Config.model_validate({"api": {"host": "0.0.0.0"}})
    with pytest.raises(UserError, match=r"loopback only.*api\.keys_file"):
        run_server(config, config.api, None, None)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"# none\n", "holds no key"),
        (b"ok\nname s3cret\n", "Line 2"),
        ("s3cret".encode("utf-16"), "not UTF-8"),
        (b"k" * 70_000, "64 KiB"),
    ],
    ids=["empty", "two words", "UTF-16", "large"],
)
def test_a_bad_keys_file_is_refused_without_quoting_it(tmp_path, content, said):
    (tmp_path / "keys").write_bytes(content)
    with pytest.raises(UserError, match=said) as refused:
        Keys(tmp_path / "keys")
    assert "s3cret" not in str(refused.value)


def test_keys_rotate_and_a_broken_file_lets_nobody_new_in(tmp_path):
    (file := tmp_path / "keys").write_text("old")
    keys = Keys(file)
    for content in ("new", ""):
        file.write_text(content)
        keys.refresh()
        keys.check("key=new", {})
        for query in ("key=old", ""):
            with pytest.raises(Refusal):
                keys.check(query, {})
