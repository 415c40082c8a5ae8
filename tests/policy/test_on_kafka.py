"""The policy in the running service, on a real broker."""

import itertools
import signal
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.policy.examples import check_schema, fixed, write_json_lines
from tools.kafka_client import wait_until
from tools.service_process import write_config


def posts(words, first=0):
    return [{"id": str(number), "text": f"what a {word}"} for number, word in enumerate(words, first)]


def offensive(**settings):
    return {"labels": {"offensive": settings}}


def test_a_target_is_changed_and_changed_back_under_load(deployment, policy_with):
    kafka = deployment.kafka
    strict, lax = offensive(target_precision=0.9), offensive(target_precision=0.8)
    policies = {policy.id: policy for policy in (policy_with(**strict), policy_with(**lax))}
    service = deployment.start(policy=strict)
    stop = threading.Event()

    def load():
        sent = 0
        while not stop.wait(0.05):
            kafka.produce(deployment.posts, posts(["clown"] * 500, sent))
            sent += 500
        return sent

    def wait_for_more(action):  # a clown scores 0.8, between the two policies' thresholds
        before = service.metric("modstream_verdicts_total", action=action)
        wait_until(lambda: service.metric("modstream_verdicts_total", action=action) >= before + 1000, action)

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(load)
        try:
            wait_for_more("review")
            service.edit_config(policy=lax)
            wait_for_more("flag")
            service.edit_config(policy=offensive(target_precision=0.9999))
            wait_until(lambda: service.metric("modstream_policy_reloads_total", outcome="failed"), "the refusal")
            assert service.metric("modstream_policy_last_reload_successful") == 0
            wait_for_more("flag")
            service.edit_config(policy=strict)
            service.process.send_signal(signal.SIGHUP)
            wait_for_more("review")
        finally:
            stop.set()
    verdicts = kafka.read(deployment.verdicts, sending.result())

    assert sorted(int(verdict["post_id"]) for verdict in verdicts) == list(range(sending.result()))
    by_partition = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda verdict: verdict["source"]["offset"]):
        thresholds = policies[verdict["policy"]].thresholds
        assert verdict["thresholds"] == thresholds
        assert verdict["action"] == ("flag" if thresholds["offensive"] <= 0.8 else "review")
        by_partition[verdict["source"]["partition"]].append(verdict["policy"])
    first, second = policies
    assert [first, second, first] in [[name for name, _ in itertools.groupby(run)] for run in by_partition.values()]
    assert "best reachable precision" in service.log
    assert all(
        str(policy.thresholds["offensive"]) in service.log and name in service.log for name, policy in policies.items()
    )


def test_a_shadow_takes_none_of_the_live_posts_and_compare_shows_the_difference(deployment, modstream, tmp_path):
    kafka = deployment.kafka
    shadow_verdicts = kafka.create_topic(f"{deployment.verdicts}.shadow")
    kafka.create_topic(f"{deployment.dead_letters}.shadow")
    live = deployment.start(wait=False)
    deployment.start(mode="shadow", policy=offensive(target_precision=0.8))
    live.wait_until_ready()
    kafka.produce(deployment.posts, posts(["day", "clown", "idiot"] * 100))

    for mode, topic in (("live", deployment.verdicts), ("shadow", shadow_verdicts)):
        verdicts = kafka.read(topic, 300)
        assert sorted((each["mode"], int(each["post_id"])) for each in verdicts) == [(mode, n) for n in range(300)]
        write_json_lines(tmp_path / f"{mode}.jsonl", verdicts)
    lines = [" ".join(line.split()) for line in modstream("compare", "live.jsonl", "shadow.jsonl").stdout.splitlines()]
    assert "100 of 300 posts would change (33.3%)." in lines
    assert "offensive 100 200 100 0" in lines


def test_feedback_on_the_audit_sample_moves_the_gauge_and_then_the_threshold(deployment, tmp_path):
    kafka = deployment.kafka
    audit = {"flag_rate": 0.5, "review_rate": 0.5, "allow_rate": 0.1}
    audit["topic"] = kafka.create_topic(f"{deployment.name}.audit")
    audit["feedback_topic"] = kafka.create_topic(f"{deployment.name}.feedback", 2)
    settings = {"audit": audit, "policy": {"labels": fixed(offensive=0.7)}, "kafka": {"session_timeout_seconds": 6}}
    service = deployment.start(**settings)
    truth = ["neither", "neither", "offensive", "hate"]  # so the flags on clowns are wrong
    kafka.produce(deployment.posts, posts(["day", "clown", "idiot", "vermin"] * 300))
    wait_until(lambda: deployment.committed() == 1200, "every post to be decided")

    sample = kafka.read(audit["topic"])
    feedback = [{**record, "true_label": truth[int(record["post_id"]) % 4]} for record in sample]
    check_schema("audit", sample[0])
    check_schema("feedback", feedback[0])
    kafka.produce(audit["feedback_topic"], [*feedback, b"not a record", *feedback[:50]])
    flags = [record["true_label"] != "neither" for record in feedback if record["labels"]]

    def gauge(process, bound):
        return process.metric("modstream_live_precision", label="offensive", bound=bound)

    replica = deployment.start(**settings)  # starts with no memory
    for process in (service, replica):
        wait_until(lambda process=process: gauge(process, "estimate") == sum(flags) / len(flags), "the gauge")
        assert gauge(process, "lower") < 2 / 3 < gauge(process, "upper") < 0.9
    assert replica.stop() == 0

    dump, calibration = write_json_lines(tmp_path / "feedback.jsonl", feedback), tmp_path / "ours.json"
    assert deployment.command("tune", dump, "--out", calibration).returncode == 0
    write_config(service.config, service.settings | {"policy": {"calibration": calibration}})
    wait_until(lambda: gauge(service, "estimate") == 1, "the tuned threshold to take effect")
    kafka.produce(deployment.posts, posts(["clown", "idiot"], 1200))
    latest = {verdict["post_id"]: verdict["labels"] for verdict in kafka.read(deployment.verdicts, 1202)}
    assert (latest["1200"], latest["1201"]) == ([], ["offensive"])
