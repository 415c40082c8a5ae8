"""Each part measures its figures and prints them at once, so a run that is cut short has still told something."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.rig import HERE, Rig, Work, copy_loop, service
from benchmarks.speed.streams import Streams
from modstream.cli.tables import print_table
from tools.kafka_client import Cluster

_LATENCY_SECONDS, _LATENCY_ROUNDS = 4, 5  # the first round is not counted, since it warms the broker up
_RATE_ROUNDS = 4  # a shared machine's speed changes from second to second
_BACKLOGS, _WORKED_OFF = (100_000, 1_000_000), 10_000
_DETOXIFY_POSTS = 1200
_POSTS_OF_A_CORPUS = 1000
_COPIES = 3  # the copy loop has no cache, and would be done too soon to time


@dataclass
class Run:
    kafka: Cluster
    scratch: Path
    data: Path
    streams: Streams
    release: Path
    scale: float
    model: Mapping[str, Any]  # this checkout's settings. The release always has its own starter
    detoxify: Path | None
    rates: dict[str, dict[str, float]] = field(default_factory=dict)  # by set-up and stream

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def rig(self) -> Rig:
        return Rig(self.kafka, self.scratch)

    @contextmanager
    def pair(self, graph: str = "real", **model: Any) -> Iterator[list[Rig]]:
        """This checkout's service and the release's, warmed up."""
        with ExitStack() as running:
            checkouts = (HERE, {**self.model, **model}), (self.release, model)
            rigs = [running.enter_context(service(self.rig(), *each, graph)) for each in checkouts]
            for rig in rigs:
                rig.work_off(self.streams.warm_up)
            yield rigs


def default(run: Run) -> None:
    """Rates, host work and latency, with the default settings."""
    ours, theirs = _rates(run, "", 1.35)
    _compare("Host work, µs a post", ours.host_microseconds, theirs.host_microseconds, "at most 0.4")
    with run.pair() as rigs:  # fresh ones, so that what a process loads late counts here as in `modstream bench`
        _latency(run, rigs, [ours.rate / 2, theirs.rate / 2])


def screen(run: Run) -> None:
    """Rates with the screen."""
    ours, theirs = _rates(run, ", with the screen", 2.1, screen=True)
    _compare("Host work with the screen, µs a post", ours.host_microseconds, theirs.host_microseconds)


def free(run: Run) -> None:
    """A graph that costs nothing, beside a bare copy loop."""
    posts = run.streams.seen
    with run.pair("free") as rigs, copy_loop(run.rig()) as bare:
        bare.work_off(run.streams.warm_up)
        ours, theirs, copied = _in_turns([*rigs, bare], [posts, posts, posts * _COPIES])
    _compare("A free graph, posts a second", ours.rate, copied.rate, "at least 0.5", "a bare aiokafka copy loop's")
    _compare("A free graph, posts a second", ours.rate, theirs.rate)
    _compare("Host work with a free graph, µs a post", ours.host_microseconds, theirs.host_microseconds)


def memory(run: Run) -> None:
    """Peak memory at two backlogs."""
    peaks = []
    for backlog in map(run.scaled, _BACKLOGS):
        rig = run.rig()
        rig.send(islice(cycle(run.streams.seen), backlog))
        with service(rig, HERE, run.model):
            rig.wait_for(run.scaled(_WORKED_OFF))
            peaks.append(rig.peak_memory_mib())
    few, many = (f"{run.scaled(backlog):,}" for backlog in _BACKLOGS)
    _compare(f"Peak MiB with {many} posts waiting", peaks[1], peaks[0], "1", f"the peak with {few},")


def paper(run: Run) -> None:
    """The paper's set-up."""
    from benchmarks.baselines import paper_rate

    rate = paper_rate(run.streams.ordinary[: run.scaled(192)])
    run.rates["The paper's set-up"] = {"ordinary": rate, "mixed": rate}  # every post is padded or cut to one length
    print(f"The paper's set-up, posts a second: {rate:,.1f}", flush=True)


def detoxify(run: Run) -> None:
    """Detoxify in PyTorch, and imported."""
    from benchmarks.baselines import detoxify_rates

    streams = {"ordinary": run.streams.ordinary, "mixed": run.streams.mixed}
    run.rates["Detoxify in PyTorch"] = detoxify_rates({name: each[: run.scaled(192)] for name, each in streams.items()})
    if not run.detoxify:
        print("Detoxify, imported: not measured, since --detoxify names no bundle.")
        return
    with service(run.rig(), HERE, {"path": run.detoxify}) as rig:
        rig.work_off(run.streams.warm_up[:200])
        rates = {name: rig.work_off(each[: run.scaled(_DETOXIFY_POSTS)]).rate for name, each in streams.items()}
    run.rates["Detoxify, imported"] = rates
    for name, rate in rates.items():
        in_pytorch = run.rates["Detoxify in PyTorch"][name]
        _compare(f"Detoxify imported, {name} posts a second", rate, in_pytorch, whose="PyTorch's")


def limit(run: Run) -> None:
    """How near the classifier comes to one bare int8 product."""
    from benchmarks.baselines import product_rates

    achieved, most = product_rates(run.model, run.streams.ordinary[: run.scaled(4000)])
    _compare("Matrix products, G-operations a second", achieved, most, whose="one large product's")


def losses(run: Run) -> None:
    """Of the abuse that the model catches, the share that the screen loses."""
    from benchmarks.speed.screen_losses import screen_losses
    from modstream_training.evaluation.corpora import WRITTEN

    for name, caught, lost in screen_losses(run.data, run.model, run.scaled(_POSTS_OF_A_CORPUS)):
        target = "3%" if name == WRITTEN else "2%"
        print(f"{name}: {lost:,} of {caught:,}, {lost / caught:.1%} (target: at most {target})", flush=True)


def print_rates(run: Run) -> None:
    baselines = [name for name in ("The paper's set-up", "Detoxify in PyTorch") if name in run.rates]
    for stream, title in (("ordinary", "Ordinary tweets"), ("mixed", "The mixed stream")) if run.rates else ():
        rows = [
            (name, f"{rates[stream]:,.1f}", *(f"{rates[stream] / run.rates[each][stream]:.1f}" for each in baselines))
            for name, rates in run.rates.items()
        ]
        print_table(title, ["Set-up", "Posts a second", *(f"Times: {name}" for name in baselines)], rows)


def _rates(run: Run, variant: str, target: float, **model: Any) -> list[Work]:
    """Returns the work on ordinary tweets. Each round has fresh processes, whose caches have not seen the posts."""
    streams = {"ordinary": run.streams.ordinary, "mixed": run.streams.mixed}
    rounds: dict[str, list[list[Work]]] = {stream: [] for stream in streams}
    for order in islice(cycle((1, -1)), run.scaled(_RATE_ROUNDS)):
        with run.pair(**model) as rigs:
            for stream, posts in streams.items():
                rounds[stream].append(_in_turns(rigs[::order], [posts, posts])[::order])
    work = {}
    for stream, pairs in rounds.items():
        ours, theirs = work[stream] = [sum(each, Work()) for each in zip(*pairs, strict=True)]
        run.rates.setdefault(f"Kafka to Kafka{variant}", {})[stream] = ours.rate
        run.rates.setdefault(f"The release{variant}", {})[stream] = theirs.rate
        wanted = f"at least {target}" if stream == "ordinary" else ""
        _compare(f"Kafka to Kafka{variant}, {stream} posts a second", ours.rate, theirs.rate, wanted)
        print("  by round:", *(f"{mine.rate / other.rate:.2f}" for mine, other in pairs))
        if ours.screened:
            _compare("  cleared, %", 100 * ours.screened / ours.posts, 100 * theirs.screened / theirs.posts)
    return work["ordinary"]


def _in_turns(rigs: Sequence[Rig], streams: Sequence[Sequence[str]]) -> list[Work]:
    """Half of the posts each, then the rest in the opposite order, so that a drift in speed favours none."""
    pairs = list(zip(rigs, streams, strict=True))
    first = [rig.work_off(posts[: len(posts) // 2]) for rig, posts in pairs]
    second = [rig.work_off(posts[len(posts) // 2 :]) for rig, posts in reversed(pairs)]
    return list(map(Work.__add__, first, reversed(second)))


def _latency(run: Run, rigs: Sequence[Rig], rates: Sequence[float]) -> None:
    """Each at its own rate, and ours at the release's too, which is what an upgrade feels like."""
    posts = {rig: iter(run.streams.seen) for rig in rigs}
    loads = [*zip(rigs, rates, strict=True), (rigs[0], rates[1])]
    turns: list[list[np.ndarray]] = [[] for _ in loads]
    for which in islice(cycle((0, 1, 2, 2, 1, 0)), len(loads) * _LATENCY_ROUNDS):
        rig, rate = loads[which]
        count = min(run.scaled(round(rate * _LATENCY_SECONDS)), len(run.streams.seen) // (2 * _LATENCY_ROUNDS))
        turns[which].append(rig.waits(list(islice(posts[rig], count)), rate))
    waits = [np.concatenate(each[1:]) for each in turns]
    print(f"Half of each one's full load is {rates[0]:,.0f} and {rates[1]:,.0f} posts a second.")
    ours, theirs, at_their_rate = (float(np.median(each[:, -1])) for each in waits)
    _compare("Median latency, ms", ours, theirs)
    _compare("  at the release's rate", at_their_rate, theirs)
    ours, theirs, at_their_rate = (float(np.quantile(each[:, -1], 0.99)) for each in waits)
    _compare("99th-percentile latency, ms", ours, theirs, "at most 0.7")
    _compare("  at the release's rate", at_their_rate, theirs)
    for whose, each, p99 in (("Our", waits[0], ours), ("The release's", waits[1], theirs)):
        decided, delivered, read = np.diff(each[each[:, -1] >= p99], prepend=0).mean(axis=0)
        print(f"  {whose} slowest 1%, ms: {decided:.0f} to be decided, {delivered:.0f} delivered, {read:.0f} read back")


def _compare(what: str, ours: float, theirs: float, target: str = "", whose: str = "the release's") -> None:
    ratio = f"{ours / theirs:.2f}" if theirs else "too many"
    print(f"{what}: {ours:,.1f}, {ratio} times {whose} {theirs:,.1f}", f"(target: {target})" * bool(target), flush=True)


PARTS = {part.__name__: part for part in (default, screen, free, memory, paper, detoxify, limit, losses)}
