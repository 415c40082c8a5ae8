import json

import pytest

from modstream_training.recipe import _BUILT_IN, load_recipe
from tests.support.corpora import write_corpora
from tests.support.tiny_model import made_up_posts, modstream, succeeds, write_posts


def test_runs_are_trained_once_and_again_only_when_the_posts_change(tmp_path):
    data = write_posts(tmp_path / "posts.jsonl", made_up_posts(500, seed=41))
    command = ["compare-models", "ngrams", "--data", data, "--out", tmp_path / "runs", "--json"]
    first = succeeds(*command, "--vary", "learning_rate=1e-7,0.1", "--seeds", 2)
    idle, learnt = json.loads(first.out)
    assert (learnt["model"], learnt["label"]) == ("ngrams learning_rate=0.1", "hate")
    assert max(idle["measures"]["Accuracy"]) < 0.7 < 0.8 < min(learnt["measures"]["Accuracy"])
    assert {len(values) for values in learnt["measures"].values()} == {2}

    again = succeeds(*command, "--vary", "learning_rate=0.1")
    assert "Training" not in again.err
    assert json.loads(again.out)[0]["measures"]["AUC"] == learnt["measures"]["AUC"][:1]
    write_posts(data, made_up_posts(500, seed=42))
    assert "Reusing" not in succeeds(*command, "--vary", "learning_rate=0.1").err


def test_a_corpus_is_tested_with_and_without_its_offensive_rows(tmp_path):
    write_corpora(tmp_path / "data")
    flags = ["--corpus", "davidson_hate_only", "--test-on", "davidson_hate_only,davidson_hate_or_not"]
    table = succeeds("compare-models", "ngrams", "--data", tmp_path / "data", "--out", tmp_path / "runs", *flags).out
    assert [line.split()[1] for line in table.splitlines() if "int8" in line] == flags[-1].split(",")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--vary", "head"], "--vary takes"), (["--vary", "hed=cnn"], "hed"), (["ngrams"], "both be called")],
)
def test_a_mistake_is_named_before_any_training(flags, cause, tiny_data, tmp_path):
    result = modstream("compare-models", "ngrams", *flags, "--data", tiny_data, "--out", tmp_path)
    assert (result.status, cause in result.err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("path", sorted(_BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_a_built_in_recipe_loads_by_name(path):
    assert load_recipe(path.stem) == load_recipe(str(path))
