"""Sends posts through kills, rebalances and broker restarts, then checks every verdict against the input topic.

python -m benchmarks.faults
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from benchmarks.workload import Topics, fresh_topics, keyword_bundle, posts
from tools.kafka_broker import LocalBroker
from tools.kafka_client import Cluster, wait_until
from tools.service_process import ServiceProcess, merged

SLOWED = (sys.executable, str(Path(__file__).with_name("slowed.py")))
_SESSION_SECONDS = 3


@dataclass(frozen=True)
class Plan:
    posts: int = 200_000
    partitions: int = 6
    consumers: int = 3
    kills: int = 20
    rebalances: int = 20  # one member leaves gracefully, and another joins
    broker_restarts: int = 3  # alternately after SIGKILL and SIGTERM
    broker_freezes: int = 1  # for longer than a session
    seed: int = 1


@dataclass(frozen=True)
class Result:
    posts: int
    lost: int
    disagreements: int  # records with two verdicts that differ in anything but their time
    repeats: int
    longest_stall: float  # seconds that a partition had a post waiting and gave no new verdict
    own_exits: int  # members that ended without being told to


class FaultRun:
    def __init__(
        self, broker: LocalBroker, bundle: Path, folder: Path, plan: Plan, program: Sequence[str] = SLOWED
    ) -> None:
        self._broker = broker
        self._kafka = Cluster(broker.bootstrap_servers)
        self._topics = fresh_topics(self._kafka, bundle, plan.partitions)
        self._folder = folder
        self._plan = plan
        self._program = program
        self._random = random.Random(plan.seed)
        self._members: list[ServiceProcess] = []
        self._started = self._own_exits = self._restarts = 0

    def run(self) -> Result:
        plan = self._plan
        faults: list[Callable[[ServiceProcess], None]] = []
        faults += [self._kill] * plan.kills + [self._rebalance] * plan.rebalances
        faults += [self._restart_broker] * plan.broker_restarts + [self._freeze_broker] * plan.broker_freezes
        self._random.shuffle(faults)
        try:
            for number, fault in enumerate(faults):
                wait_until(self._all_have_joined, "the members to join")
                first, last = (plan.posts * step // len(faults) for step in (number, number + 1))
                self._kafka.produce(self._topics.posts, posts(last - first, first))
                victim = self._busy_member()
                print(f"{number + 1}/{len(faults)} {fault.__name__.strip('_').replace('_', ' ')}", file=sys.stderr)
                fault(victim)
            wait_until(lambda: self._all_have_joined() and self._all_is_committed(), "the last commit", timeout=600)
        finally:
            for member in self._members:
                member.kill()
        return audit(self._kafka, self._topics, self._own_exits)

    def _kill(self, victim: ServiceProcess) -> None:
        victim.kill()
        self._members.remove(victim)

    def _rebalance(self, victim: ServiceProcess) -> None:
        victim.stop()
        self._members.remove(victim)

    def _restart_broker(self, _: ServiceProcess) -> None:
        (self._broker.stop if self._restarts % 2 else self._broker.kill)()
        self._restarts += 1
        self._broker.start()

    def _freeze_broker(self, _: ServiceProcess) -> None:
        self._broker.send_signal(signal.SIGSTOP)
        try:
            time.sleep(2 * _SESSION_SECONDS)
        finally:
            self._broker.send_signal(signal.SIGCONT)

    def _all_have_joined(self) -> bool:
        """Replaces the members that are gone, as a supervisor would."""
        for member in [member for member in self._members if member.process.poll() is not None]:
            print(f"A member exited: {member.log.splitlines()[-1]}", file=sys.stderr)
            self._members.remove(member)
            self._own_exits += 1
        while len(self._members) < self._plan.consumers:
            settings = merged(self._topics.settings, {"kafka": {"session_timeout_seconds": _SESSION_SECONDS}})
            self._members.append(ServiceProcess(self._folder / f"member-{self._started}", settings, (), self._program))
            self._started += 1
        return all(member.get("/readyz")[0] == 200 for member in self._members)

    def _busy_member(self) -> ServiceProcess:
        """Returns a random moment after the member was seen at work, so that the fault finds posts in flight."""
        member = self._random.choice(self._members)
        before = member.metric("modstream_records_total")
        wait_until(lambda: member.metric("modstream_records_total") != before or self._all_is_committed(), "work")
        time.sleep(self._random.uniform(0, 0.2))
        return member

    def _all_is_committed(self) -> bool:
        return self._kafka.committed(self._topics.group, self._topics.posts) == self._kafka.size(self._topics.posts)


def audit(kafka: Cluster, topics: Topics, own_exits: int) -> Result:
    first_answers: dict[tuple[int, int], int] = {}
    contents: dict[tuple[int, int], int] = {}
    disagreeing, repeats = set(), 0
    for message in kafka.messages(topics.verdicts):
        verdict = json.loads(message.value() or b"")
        del verdict["decided_at"]
        position = verdict["source"]["partition"], verdict["source"]["offset"]
        repeats += position in first_answers
        first_answers.setdefault(position, message.timestamp()[1])
        content = hash(json.dumps(verdict))
        if contents.setdefault(position, content) != content:
            disagreeing.add(position)
    counts: Counter[bool] = Counter()
    latest_answers: dict[int, int] = {}
    longest_stall = 0
    for message in kafka.messages(topics.posts):
        partition = message.partition() or 0
        answered_at = first_answers.get((partition, message.offset() or 0))
        counts[answered_at is not None] += 1
        if answered_at:
            waiting_since = max(message.timestamp()[1], latest_answers.get(partition, 0))
            longest_stall = max(longest_stall, answered_at - waiting_since)
            latest_answers[partition] = max(answered_at, waiting_since)
    return Result(counts.total(), counts[False], len(disagreeing), repeats, longest_stall / 1000, own_exits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for field in fields(Plan):
        parser.add_argument(f"--{field.name.replace('_', '-')}", type=int, default=field.default)
    plan = Plan(**vars(parser.parse_args()))
    with tempfile.TemporaryDirectory() as scratch, LocalBroker(Path(scratch, "kafka")) as broker:
        result = FaultRun(broker, keyword_bundle(Path(scratch, "model")), Path(scratch), plan).run()
    print(plan)
    print(f"{result.posts:,} posts: {result.lost:,} lost, {result.disagreements:,} with verdicts that disagree.")
    print(f"{result.repeats:,} repeated verdicts. Longest stall: {result.longest_stall:.1f} s.")
    print(f"{result.own_exits} members exited by themselves.")
    sys.exit(bool(result.lost or result.disagreements or result.posts != plan.posts))


if __name__ == "__main__":
    main()
