"""The service beside two PyTorch baselines, in one run on one machine: python -m benchmarks.speed POSTS

POSTS is a file of real posts. Its last 10,000 are used, so that the rest may be trained on.
"""

import argparse
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

from modstream.bench import offline, streamed
from modstream.bench.workload import Workload, in_a_fresh_process
from modstream.bundle.folder import STARTER, open_bundle
from modstream.bundle.labels import HATE_OFFENSIVE
from modstream.cli.tables import print_table
from modstream.config import Config
from modstream.files import read_posts
from modstream.inference.cpus import usable_cpus
from modstream.text import SOCIAL
from modstream_export.export import export
from modstream_training.batches import padded, token_ids
from modstream_training.bundle_weights import PRODUCT_LIMIT, checkpoint_from_bundle, product_names
from modstream_training.checkpoint import Checkpoint
from modstream_training.data.examples import Example
from modstream_training.objective import Validation
from modstream_training.recipe import Recipe
from modstream_training.train import untrained_checkpoint
from tools.kafka_broker import LocalBroker

_BERT_BASE = "google-bert/bert-base-uncased"
_PAPER_BATCH, _PAPER_TOKENS = 32, 64


@torch.inference_mode()
def pytorch_rate(checkpoint: Checkpoint, posts: Sequence[str], fixed_width: int | None = None) -> float:
    """fp32, batches of 32 in the order of arrival, padded to `fixed_width` or else to each batch's longest post."""
    model, recipe = checkpoint.model.eval(), checkpoint.description.recipe
    normalise = checkpoint.normaliser.normalise
    model(*padded(model, token_ids(checkpoint.tokenizer, ["warm up " * 10] * _PAPER_BATCH, _PAPER_TOKENS)))
    # Preparing the text is left out of the baselines' time, which can only favour them.
    rows = token_ids(checkpoint.tokenizer, list(map(normalise, posts)), fixed_width or recipe.max_tokens)
    started = time.perf_counter()
    for first in range(0, len(rows), _PAPER_BATCH):
        batch = padded(model, rows[first : first + _PAPER_BATCH])
        extra = fixed_width - batch[0].shape[1] if fixed_width else 0
        model(*(torch.nn.functional.pad(tensor, (0, extra)) for tensor in batch))
    return len(posts) / (time.perf_counter() - started)


def bert_base(posts: Sequence[str]) -> Checkpoint:
    """Speed does not depend on training. The head is tilted to one class so that export's parity check has no ties."""
    recipe = Recipe(encoder=_BERT_BASE, max_tokens=_PAPER_TOKENS)
    held_out = [Example(SOCIAL.normalise(text), frozenset({"neither"}), "posts", "calibration") for text in posts[:32]]
    checkpoint = untrained_checkpoint(held_out, HATE_OFFENSIVE, recipe)
    checkpoint.description.history.append(Validation(epoch=0, loss=0, average_precision={}))
    checkpoint.model.eval().head.output.bias.data[-1] += 5
    return checkpoint


def int8_product(limit: int) -> tuple[float, float]:
    """G-operations a second of one large int8 product on one core, and the share of its outputs that are wrong."""
    random = np.random.default_rng(0)
    tokens = random.integers(0, 256, (512, 384), dtype=np.uint8)
    weights = random.integers(-limit, limit + 1, (384, 1536), dtype=np.int8)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["tokens", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("tokens", TensorProto.UINT8, tokens.shape)],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    (product,), started = session.run(None, {"tokens": tokens}), time.perf_counter()
    for _ in range(repeats := 300):
        session.run(None, {"tokens": tokens})
    rate = repeats * 2 * tokens.size * weights.shape[1] / (time.perf_counter() - started) / 1e9
    return rate, float(np.mean(product != tokens.astype(np.float64) @ weights))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--model", type=Path, default=STARTER)
    arguments = parser.parse_args()
    texts = deque((post.text for post in read_posts(arguments.posts)), maxlen=10_000)
    torch.set_num_threads(usable_cpus())

    with tempfile.TemporaryDirectory() as scratch, LocalBroker(Path(scratch, "kafka")) as broker:

        def workload(bundle: Path, screen: bool = False) -> Workload:
            model = {"path": bundle, "device": "cpu", "screen": screen}
            settings = {"kafka": {"bootstrap_servers": broker.bootstrap_servers}, "model": model}
            return Workload.of(Config.model_validate(settings), texts, len(texts))

        plain = workload(arguments.model)
        posts, starter, large = (
            plain.posts,
            checkpoint_from_bundle(open_bundle(arguments.model)),
            bert_base(plain.posts),
        )
        large_bundle = export(large, Path(scratch, "bert-base")).folder
        paper = pytorch_rate(large, posts[:256], _PAPER_TOKENS)
        large_torch = pytorch_rate(large, posts[:512])
        shortened = replace(workload(large_bundle), warm_up=plain.warm_up[:64], posts=posts[:1024])
        large_onnx = in_a_fresh_process(offline.measure_classifier, shortened).posts_per_second
        starter_torch = pytorch_rate(starter, posts[:3072])
        alone = in_a_fresh_process(offline.measure_classifier, plain)
        full = in_a_fresh_process(streamed.measure_throughput, plain)
        latency = in_a_fresh_process(streamed.measure_latency, plain, full.posts_per_second / 2)
        screened = in_a_fresh_process(streamed.measure_throughput, workload(arguments.model, screen=True))
        stages = in_a_fresh_process(offline.measure_stages, plain)

    rates = [
        ("The paper's set-up: BERT-base+CNN, PyTorch, 64 tokens", paper, paper),
        ("BERT-base+CNN, PyTorch, padded to the longest", large_torch, large_torch),
        ("BERT-base+CNN, the classifier", large_onnx, large_torch),
        ("Starter, PyTorch, padded to the longest", starter_torch, starter_torch),
        ("Starter, the classifier", alone.posts_per_second, starter_torch),
        ("Starter, Kafka to Kafka", full.posts_per_second, starter_torch),
        ("Starter with the screen, Kafka to Kafka", screened.posts_per_second, starter_torch),
    ]
    print_table(
        f"{alone.model} on {alone.threads} threads; {alone.tokens_per_post:.1f} tokens in a post",
        ["Set-up", "Posts a second", "Against the paper's", "Against the same model in PyTorch"],
        [(name, f"{rate:,.1f}", f"{rate / paper:.1f}", f"{rate / same:.2f}") for name, rate, same in rates],
    )
    parameters = dict(starter.model.named_parameters())
    per_token = 2 * sum(parameters[name].numel() for name in product_names(starter.model))
    achieved = per_token * alone.tokens_per_post * alone.posts_per_second / 1e9
    (limit, wrong), (_, wrong_unlimited) = int8_product(PRODUCT_LIMIT), int8_product(127)
    print(f"Kafka to Kafka against the classifier alone: {full.posts_per_second / alone.posts_per_second:.2f}")
    print(f"Host work for a post: {full.host_microseconds:.0f} us ({screened.host_microseconds:.0f} with the screen)")
    print("Each stage alone, us:", ", ".join(f"{stage} {value:.0f}" for stage, value in stages.items()))
    print(f"Latency at half load: median {latency.median_ms:.1f} ms, 99th percentile {latency.p99_ms:.1f} ms")
    print(f"Peak memory: {full.peak_memory_mb:.0f} MB")
    print(f"Matrix products: {achieved:.0f} G-operations a second, of a limit of {limit * alone.threads:.0f}")
    print(f"Wrong int8 outputs: {wrong:.2%} with weights within {PRODUCT_LIMIT}, {wrong_unlimited:.2%} within 127")


if __name__ == "__main__":
    main()
