import json
import shutil

import pytest

from modstream.bundle.folder import load_bundle, open_bundle
from modstream.config.model import ModelSettings
from modstream.errors import UserError


@pytest.fixture
def bundle(keyword_bundle, tmp_path):
    return shutil.copytree(keyword_bundle, tmp_path / "bundle")


def edit_manifest(bundle, **changes):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", ["weights.safetensors", "cpu.onnx", "tokenizer.json", "calibration.json"])
def test_a_changed_or_missing_file_is_named(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:-1])
    with pytest.raises(UserError, match=f"damaged: {name} does not match"):
        open_bundle(bundle)
    (bundle / name).unlink()
    with pytest.raises(UserError, match=f"damaged: .*{name}: No such file"):
        open_bundle(bundle)


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 1}', '{"format_version": "one"}', "[" * 100_000])
def test_a_damaged_manifest_is_named(bundle, content):
    (bundle / "manifest.json").write_text(content)
    with pytest.raises(UserError, match=r"manifest\.json is damaged"):
        open_bundle(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    edit_manifest(bundle, format_version=99)
    with pytest.raises(UserError, match="Upgrade modstream"):
        open_bundle(bundle)


def test_a_manifest_cannot_name_a_file_outside_its_folder(bundle):
    edit_manifest(bundle, files=open_bundle(bundle).manifest.files | {"../secret": "0"})
    with pytest.raises(UserError, match="should match pattern"):
        open_bundle(bundle)


def test_a_checkpoint_is_not_taken_for_a_bundle(tmp_path):
    (tmp_path / "checkpoint.json").touch()
    with pytest.raises(UserError, match="modstream export"):
        open_bundle(tmp_path)


def test_a_revision_makes_the_path_a_hub_repository(bundle, monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda *a, **k: asked.append((*a, k["revision"])) or bundle
    )
    settings = ModelSettings.model_validate({"path": "team/ours", "revision": "v1"}, context={"folder": tmp_path})
    assert load_bundle(settings).folder == bundle
    assert asked == [("team/ours", "v1")]
