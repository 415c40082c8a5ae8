"""Adds a screen to a bundle, with the calibrations of both stages together."""

import math
from dataclasses import replace

from modstream.bundle.folder import Bundle, seal
from modstream.bundle.manifest import SCREEN
from modstream.config.model import ModelSettings
from modstream.errors import UserError
from modstream.inference.classifier import Classifier
from modstream.inference.screen import PhraseScreen
from modstream_export.calibration import write_calibrations
from modstream_export.graphs.screen import screen_graph
from modstream_training.distil.screen import Distilled, caught_by_model, distil_network, with_a_limit
from modstream_training.distil.screen_network import LONGEST_PHRASE
from modstream_training.distil.screen_posts import ScreenPosts
from modstream_training.models.bundle_weights import bundle_description
from modstream_training.models.checkpoint import Checkpoint


def require_same_model(bundle: Bundle, checkpoint: Checkpoint) -> None:
    if checkpoint.description.history != bundle_description(bundle).history:
        raise UserError(f"The bundle {bundle.folder} was not exported from that checkpoint.")


def add_screen(bundle: Bundle, checkpoint: Checkpoint, posts: ScreenPosts, lose: float) -> Distilled:
    """`lose` is the share of what the model catches that the screen may clear, in any one source or language."""
    settings = ModelSettings(path=bundle.folder, device="cpu")
    model = Classifier(bundle, settings)
    caught = caught_by_model(model, posts.held_out)
    embeddings = checkpoint.model.encoder.get_input_embeddings().weight
    graph = screen_graph(distil_network(model, embeddings, posts.training))
    unlimited = PhraseScreen(graph, LONGEST_PHRASE, model.tokenizer.frame, limit=-math.inf)
    result = with_a_limit(unlimited, model, posts.held_out, caught, lose)
    result.screen.save(bundle.folder / SCREEN)
    screened = replace(seal(bundle.folder, bundle.manifest, SCREEN), screened=True)
    seal(bundle.folder, screened.manifest, *write_calibrations(Classifier(screened, settings), checkpoint.held_out))
    return result
