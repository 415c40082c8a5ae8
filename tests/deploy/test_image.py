"""What can be seen without installing anything. `python -m deploy.check_image` follows the real steps."""

import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from deploy.dockerfile import Builder, read_stages
from tests.deploy.programs import CHART, DEPLOY

STEPS = [step for stage in read_stages(DEPLOY / "Dockerfile").values() for step in stage.steps]


def test_the_build_context_holds_all_that_the_wheel_needs_and_no_more():
    rules = (DEPLOY.parent / ".dockerignore").read_text().splitlines()
    copies = [rest.split()[:-1] for instruction, rest in STEPS if instruction == "COPY" and "--from" not in rest]
    copied = {source for sources in copies for source in sources}
    assert "*" in rules
    assert {rule.removeprefix("!") for rule in rules if rule.startswith("!")} == copied
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = [*packages, project["project"].get("readme", "README.md"), *project["project"].get("license-files", [])]
    for path in needed:
        assert any(fnmatch(Path(path).parts[0], pattern) for pattern in copied), path


def test_the_chart_runs_as_the_images_user():
    context = yaml.safe_load((CHART / "values.yaml").read_text())["podSecurityContext"]
    assert ("USER", f"{context['runAsUser']}:{context['runAsGroup']}") in STEPS


def build(tmp_path, dockerfile):
    (tmp_path / "Dockerfile").write_text(dockerfile)
    builder = Builder(tmp_path / "Dockerfile", tmp_path, tmp_path, Path(sys.executable))
    return builder.build("last"), builder.root


@pytest.mark.skipif(sys.platform != "linux", reason="The image check runs on Linux only.")
def test_the_image_check_keeps_only_what_the_last_stage_copies(tmp_path):
    image, root = build(
        tmp_path,
        """
        FROM python AS first
        ENV WORD=kept
        RUN mkdir -p /opt/app && echo $WORD > /opt/app/file && touch /opt/compiler
        FROM python AS last
        COPY --from=first /opt/app /opt/app
        USER 7:7
        """,
    )
    assert {path.name: path.read_text() for path in root.rglob("*") if path.is_file()} == {"file": "kept\n"}
    assert (image.user, "WORD" in image.env) == ("7:7", False)


def test_the_image_check_refuses_a_step_that_it_cannot_follow(tmp_path):
    with pytest.raises(NotImplementedError, match="ADD"):
        build(tmp_path, "FROM python AS last\nADD a b")
