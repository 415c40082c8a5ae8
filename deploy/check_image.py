"""Runs an image's install steps in a clean virtual environment, then its entry point against a real Kafka.

    python -m deploy.check_image cpu

It needs Linux, Java 17 and a package index, and no container engine. Started as root, it serves as the image's user,
who can write to none of the installed files.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from deploy.dockerfile import Builder, Image
from tools.kafka_broker import HOST, LocalBroker, free_port
from tools.kafka_client import PATIENCE, Cluster, wait_until

_REPOSITORY = Path(__file__).parent.parent
_POSTS = 200
_TRAINING_ONLY = ("torch", "transformers", "optimum")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=["cpu", "cuda"])
    parser.add_argument("--model", type=Path, help="a bundle to serve in place of the starter model")
    system_python = shutil.which("python3", path=f"/usr/local/bin:{os.defpath}")
    parser.add_argument("--python", type=Path, default=system_python, help="one that every user may run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="modstream-image-") as folder:
        scratch = Path(folder)
        scratch.chmod(0o755)
        builder = Builder(_REPOSITORY / "deploy/Dockerfile", _REPOSITORY, scratch, arguments.python)
        image = builder.build(arguments.target)
        _check_packages(builder.root, arguments.target)
        if arguments.model:
            bundle = shutil.copytree(arguments.model, scratch / "bundle")
            subprocess.run(["chmod", "-R", "a+rX", bundle], check=True)
            image.env["MODSTREAM_MODEL__PATH"] = str(bundle)
        (scratch / "kafka").mkdir()
        with LocalBroker(scratch / "kafka") as broker:
            _serve(image, Cluster(broker.bootstrap_servers), builder.root)


def _check_packages(root: Path, target: str) -> None:
    found = root.glob("opt/modstream/lib/*/site-packages/*.dist-info")
    packages = dict(path.stem.split("-", 1) for path in found)
    _require(not packages.keys() & _TRAINING_ONLY, f"none of {', '.join(_TRAINING_ONLY)} is installed")
    runtimes = [f"{name} {version}" for name, version in packages.items() if name.startswith("onnxruntime")]
    _require(len(runtimes) == 1, f"there is one ONNX Runtime: {', '.join(runtimes)}")
    if target == "cuda":
        _check_cuda_libraries(root)
        print(", ".join(f"{name} {version}" for name, version in sorted(packages.items()) if "nvidia" in name))


def _check_cuda_libraries(root: Path) -> None:
    """The CUDA provider names the major version of each library that it links to. The driver is the host's."""
    (provider,) = root.rglob("libonnxruntime_providers_cuda.so")
    folders = {str(library.parent) for library in root.rglob("nvidia/**/*.so*")} | {str(provider.parent)}
    linked = subprocess.check_output(["ldd", provider], env={"LD_LIBRARY_PATH": ":".join(folders)}, text=True)
    missing = {line.split()[0] for line in linked.splitlines() if "not found" in line} - {"libcuda.so.1"}
    _require(not missing, f"the CUDA provider finds every library that it links to (missing: {missing or 'none'})")


def _serve(image: Image, kafka: Cluster, root: Path) -> None:
    for topic in ("posts", "moderation.verdicts", "moderation.dead-letters"):
        kafka.create_topic(topic, 2)
    kafka.produce("posts", [{"id": number, "text": f"What a fine day, part {number}"} for number in range(_POSTS)])
    settings = {
        "MODSTREAM_KAFKA__BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
        "MODSTREAM_METRICS__HOST": HOST,
        "MODSTREAM_METRICS__PORT": str(free_port()),
    }
    unwritable = {"HOME": str(root), "HF_HOME": str(root)}
    options: dict[str, Any] = {"env": image.env | settings | unwritable, "cwd": root}
    if os.geteuid() == 0:
        user, group = map(int, image.user.split(":"))
        options |= {"user": user, "group": group, "extra_groups": []}

    def is_healthy() -> bool:
        return subprocess.run(image.commands["HEALTHCHECK"], capture_output=True, **options).returncode == 0

    _require(not is_healthy(), "the health check fails while nothing runs")
    service = subprocess.Popen(image.commands["ENTRYPOINT"] + image.commands["CMD"], **options)
    try:
        wait_until(lambda: service.poll() is not None or kafka.size("moderation.verdicts") >= _POSTS, "the verdicts")
        scored = {each["post_id"] for each in kafka.read("moderation.verdicts") if each["status"] == "scored"}
        _require(len(scored) == _POSTS, f"{len(scored)} of {_POSTS} posts were scored")
        user = Path(f"/proc/{service.pid}").stat().st_uid
        _require(user != 0, f"the service runs as user {user}")
        _require(is_healthy(), "the health check passes")
        peak_kib = Path(f"/proc/{service.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        print(f"peak memory: {int(peak_kib) // 1024} MiB")
        service.send_signal(signal.SIGTERM)
        _require(service.wait(PATIENCE) == 0, "SIGTERM ends it with status 0")
    finally:
        service.kill()
        service.wait()


def _require(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


if __name__ == "__main__":
    main()
