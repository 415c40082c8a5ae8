import math
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from modstream.errors import UserError
from modstream.inference.screen import MOST_CLEARED_TOKENS, PhraseScreen, Screen, load_screen
from modstream_export.graphs.screen import screen_graph
from modstream_training.distil.screen_network import LONGEST_PHRASE, ScreenNetwork, fit

VOCABULARY = 20
TOKENS = st.lists(st.integers(0, VOCABULARY - 1), max_size=30)


def untrained():
    torch.manual_seed(0)
    return ScreenNetwork(torch.randn(VOCABULARY, 16))


def served(network, limit=0.0):
    return PhraseScreen(screen_graph(network), LONGEST_PHRASE, (1, 1), limit)


def framed(*rows):
    return [[1, *row, 2] for row in rows]


@pytest.fixture(scope="module")
def network():
    return untrained()


@pytest.fixture(scope="module")
def screen(network):
    return served(network)


@given(TOKENS, TOKENS, TOKENS)
def test_whatever_the_weights_words_around_a_post_never_lower_its_suspicion(screen, before, post, after):
    alone, padded = screen.suspicions(framed(post, before + post + after))
    assert padded >= alone - 1e-5


@given(st.lists(TOKENS, min_size=1, max_size=6))
def test_the_graph_gives_what_the_network_does_among_any_batch_mates(network, screen, rows):
    together = screen.suspicions(framed(*rows))
    assert together == pytest.approx(network.suspicion(rows), abs=0.02)
    assert together == pytest.approx([screen.suspicions(framed(row))[0] for row in rows], abs=1e-5)


def test_it_learns_what_only_the_order_of_words_shows():
    random, network, threat, harmless = Random(0), untrained(), [3, 4, 5], [5, 4, 3]

    def around(phrase):
        return [*random.choices(range(6, VOCABULARY), k=random.randrange(5)), *phrase, random.randrange(6, VOCABULARY)]

    rows = [around(phrase) for phrase in [threat, harmless] * 200]
    fit(
        network,
        rows,
        np.array([[1, 0], [0, 1]] * 200, np.float32),
        np.array([[3], [-3]] * 200, np.float32),
        20_000,
        random,
    )
    assert served(network).clears(framed(*map(around, [threat, harmless] * 20))) == [False, True] * 20


def test_a_long_post_is_left_to_the_model(network):
    rows = [[3] * MOST_CLEARED_TOKENS, [3] * (MOST_CLEARED_TOKENS + 1)]
    assert served(network, limit=math.inf).clears(rows) == [True, False]


def test_both_kinds_of_screen_open_and_a_newer_one_is_refused(screen, tmp_path):
    for saved in (Screen([0.0, 0.5], limit=0.25), screen):
        saved.save(path := tmp_path / "screen.safetensors")
        assert load_screen(path) == saved
    save_file(load_file(path) | {"version": np.array([3])}, path)
    with pytest.raises(UserError, match="format version 3"):
        load_screen(path)
