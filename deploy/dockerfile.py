"""Follows a Dockerfile's steps in a scratch folder, for machines with no container engine.

The base image is replaced by this machine's Python, and `/opt` and `/src` by folders in the scratch root.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

_IMAGE_PATH = re.compile(r"(?<![\w./-])/(?:opt|src)\b")


@dataclass(frozen=True)
class Stage:
    parent: str
    steps: list[tuple[str, str]]


@dataclass
class Image:
    """What a stage leaves behind, apart from its files."""

    env: dict[str, str]
    workdir: str = "/src"
    user: str = "0:0"
    commands: dict[str, list[str]] = field(default_factory=dict)  # ENTRYPOINT, CMD and HEALTHCHECK


def read_stages(dockerfile: Path) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    for line in dockerfile.read_text().replace("\\\n", " ").splitlines():
        instruction, _, rest = line.strip().partition(" ")
        if instruction == "FROM":
            parent, _, name = rest.split()
            stage = stages[name] = Stage(parent, [])
        elif instruction and not instruction.startswith("#"):
            stage.steps.append((instruction, rest))
    return stages


class Builder:
    def __init__(self, dockerfile: Path, context: Path, scratch: Path, python: Path) -> None:
        self._stages = read_stages(dockerfile)
        self._context = context
        self._scratch = scratch
        self._built: dict[str, Image] = {}
        self.root = scratch / "root"  # every stage runs here, since a virtual environment records its own path
        (scratch / "bin").mkdir()
        (scratch / "bin" / "python").symlink_to(python)

    def build(self, target: str) -> Image:
        """Leaves the target's files in `root`."""
        image = self._build(target)
        self._files(target).rename(self.root)
        return image

    def _build(self, name: str) -> Image:
        if name not in self._stages:
            return Image({"PATH": f"{self._scratch / 'bin'}:{os.defpath}"})
        if name not in self._built:
            stage = self._stages[name]
            for _, rest in stage.steps:
                if source := re.match(r"--from=(\S+)", rest):
                    self._build(source[1])
            parent = self._build(stage.parent)
            image = replace(parent, env=dict(parent.env), commands=dict(parent.commands))
            self.root.mkdir()
            if stage.parent in self._stages:
                _overlay(self._files(stage.parent), self.root)
            for instruction, rest in stage.steps:
                print(f"[{name}] {instruction} {rest}"[:120], file=sys.stderr)
                self._follow(instruction, rest, image)
            self.root.rename(self._files(name))
            self._built[name] = image
        return self._built[name]

    def _follow(self, instruction: str, rest: str, image: Image) -> None:
        workdir = self.root / image.workdir.lstrip("/")
        workdir.mkdir(parents=True, exist_ok=True)
        if instruction == "RUN":  # with the caller's environment too, which says how to reach a package index
            subprocess.run(self._moved(rest), shell=True, check=True, cwd=workdir, env=os.environ | image.env)
        elif instruction == "COPY":
            self._copy(shlex.split(rest), workdir)
        elif instruction == "ENV":
            pairs = (pair.partition("=") for pair in shlex.split(self._moved(rest)))
            image.env |= {name: Template(value).substitute(image.env) for name, _, value in pairs}
        elif instruction == "WORKDIR":
            image.workdir = rest
        elif instruction == "USER":
            image.user = rest
        elif instruction in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
            image.commands[instruction] = json.loads(rest[rest.index("[") :])
        elif instruction != "EXPOSE":
            raise NotImplementedError(f"{instruction} cannot be followed without a container engine.")

    def _copy(self, words: list[str], workdir: Path) -> None:
        origin = self._files(words.pop(0).removeprefix("--from=")) if words[0].startswith("--from=") else self._context
        destination = workdir / self._moved(words.pop())
        for source in (path for word in words for path in _matches(origin, word)):
            if source.is_file():
                shutil.copy(source, destination)
            elif origin == self._context:
                shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                _overlay(source, destination)

    def _moved(self, text: str) -> str:
        return _IMAGE_PATH.sub(lambda path: f"{self.root}{path[0]}", text)

    def _files(self, stage: str) -> Path:
        return self._scratch / f"stage-{stage}"


def _matches(origin: Path, word: str) -> list[Path]:
    """As in Docker, a pattern may match nothing, but a plain name has to exist."""
    return list(origin.glob(word.lstrip("/"))) if "*" in word else [origin / word.lstrip("/")]


def _overlay(source: Path, destination: Path) -> None:
    """Hard links, since the CUDA libraries take gigabytes."""
    destination.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "--archive", "--link", "--remove-destination", f"{source}/.", destination], check=True)
