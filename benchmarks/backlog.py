"""Peak memory, and CPU time a post, while the service works off a backlog. Linux only.

python -m benchmarks.backlog 100000 1000000

The keyword model costs next to nothing, so the CPU time is that of all the work around a model.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workload import fresh_topics, keyword_bundle, posts
from tools.kafka_broker import LocalBroker
from tools.kafka_client import Cluster
from tools.service_process import ServiceProcess

_ALLOWED_GROWTH = 1.2


def work_off(kafka: Cluster, bundle: Path, folder: Path, backlog: int) -> float:
    """Prints the figures, and returns the peak memory in MiB."""
    topics = fresh_topics(kafka, bundle)
    kafka.produce(topics.posts, posts(backlog))
    service = ServiceProcess(folder, topics.settings)
    try:
        service.wait_until_ready()
        done_before, cpu_before = service.metric("modstream_records_total"), service.metric("process_cpu_seconds_total")
        while service.metric("modstream_records_total") < backlog:
            if service.process.poll() is not None:
                sys.exit(service.log)
            time.sleep(1)
        cpu = (service.metric("process_cpu_seconds_total") - cpu_before) / (backlog - done_before)
        status = Path(f"/proc/{service.process.pid}/status").read_text()
    finally:
        service.stop()
    peak = int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) / 1024
    verdicts = kafka.size(topics.verdicts)
    print(
        f"{backlog:,} posts, {verdicts:,} verdicts: peak {peak:.0f} MiB, {cpu * 1e6:.0f} µs of CPU a post", flush=True
    )
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backlogs", type=int, nargs="*", default=[100_000, 1_000_000])
    backlogs = parser.parse_args().backlogs
    with tempfile.TemporaryDirectory() as scratch, LocalBroker(Path(scratch, "kafka")) as broker:
        bundle = keyword_bundle(Path(scratch, "model"))
        peaks = [work_off(Cluster(broker.bootstrap_servers), bundle, Path(scratch), backlog) for backlog in backlogs]
    print(f"The last peak is {peaks[-1] / peaks[0]:.2f} times the first.")
    sys.exit(peaks[-1] > _ALLOWED_GROWTH * peaks[0])


if __name__ == "__main__":
    main()
