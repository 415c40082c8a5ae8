"""The training loop. Each step's batch, dropout and rate follow from the seed and the step's number alone,
so a resumed run ends with the weights that an unbroken one would have."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm import tqdm

from modstream.errors import ModstreamError
from modstream_training.batches import bucketed, padded, predict, token_ids
from modstream_training.checkpoint import Checkpoint
from modstream_training.data.augment import augmented
from modstream_training.data.examples import Example
from modstream_training.data.sampling import epoch_sample
from modstream_training.objective import allowed_classes, partial_label_loss, validate
from modstream_training.recipe import Recipe
from modstream_training.resume import RESUME, ResumeFile, run_fingerprint

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 120.0
_MOST_AUTOMATIC_EPOCHS = 20


def fit(checkpoint: Checkpoint, examples: Sequence[Example], out: Path) -> None:
    """Trains `checkpoint.model`, and leaves in `out` the epoch that did best on the validation split."""
    recipe = checkpoint.description.recipe
    training = [example for example in examples if example.split == "train"]
    validation = [example for example in examples if example.split == "validation"]
    per_epoch = math.ceil(len(epoch_sample(training, recipe.sample, 0)) / recipe.batch_size)
    epochs = recipe.epochs or min(max(2, math.ceil(recipe.min_steps / per_epoch)), _MOST_AUTOMATIC_EPOCHS)
    steps = epochs * per_epoch

    accelerator = Accelerator(mixed_precision=mixed_precision())
    model, optimiser = accelerator.prepare(checkpoint.model, _optimiser(checkpoint.model, recipe))
    resume = ResumeFile(out / RESUME, run_fingerprint(checkpoint, examples), checkpoint, optimiser)
    step, saved_at = resume.restore(), time.monotonic()
    log.info("Training on %s posts for %d epochs on %s", f"{len(training):,}", epochs, accelerator.device)
    if step:
        log.info("Resuming from step %d of %d", step, steps)

    with tqdm(total=steps, initial=step, unit="step", mininterval=1, smoothing=0.02) as progress:
        for epoch in range(step // per_epoch, epochs):
            model.train()
            for input_ids, mask, allowed in _epoch_batches(checkpoint, training, epoch, skip=step % per_epoch):
                if time.monotonic() - saved_at >= SAVE_EVERY_SECONDS:
                    resume.save(step)
                    saved_at = time.monotonic()
                torch.manual_seed(Random(f"{recipe.seed}:{step}").getrandbits(32))
                for group in optimiser.param_groups:
                    group["lr"] = _learning_rate(recipe, step, steps)
                loss = partial_label_loss(model(input_ids, mask), allowed)
                if not loss.isfinite():
                    raise ModstreamError(f"The loss is not a number at step {step}. Try a lower learning_rate.")
                accelerator.backward(loss)
                accelerator.clip_grad_norm_(model.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()
                step += 1
                progress.set_postfix(epoch=epoch + 1, loss=f"{loss.item():.3f}", refresh=False)
                progress.update()
            progress.clear()
            _finish_epoch(checkpoint, validation, epoch + 1, out, resume, step)
    resume.path.unlink()


def mixed_precision() -> str:
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    # Autocast accepts bf16 on any CPU, but without the instructions it is a hundred times slower.
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "no"


def _optimiser(model: torch.nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    matrices = [parameter for parameter in model.parameters() if parameter.dim() > 1]
    vectors = [parameter for parameter in model.parameters() if parameter.dim() <= 1]
    groups = [{"params": matrices, "weight_decay": recipe.weight_decay}, {"params": vectors, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, lr=recipe.learning_rate, fused=True)


def _learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    warmup = recipe.warmup * steps
    return recipe.learning_rate * min((step + 1) / (warmup + 1), (steps - step) / max(steps - warmup, 1))


def _epoch_batches(
    checkpoint: Checkpoint, training: Sequence[Example], epoch: int, skip: int
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    recipe, scheme = checkpoint.description.recipe, checkpoint.description.scheme
    random = Random(f"{recipe.seed}/{epoch}")
    examples = augmented(epoch_sample(training, recipe.sample, epoch), scheme.harmless, recipe, random)
    rows = token_ids(checkpoint.tokenizer, [example.text for example in examples], recipe.max_tokens)
    allowed = allowed_classes(examples, scheme)
    for batch in bucketed([len(row) for row in rows], recipe.batch_size, random)[skip:]:
        input_ids, mask = padded(checkpoint.model, [rows[index] for index in batch])
        yield input_ids, mask, allowed[batch].to(input_ids.device)


def _finish_epoch(
    checkpoint: Checkpoint, validation: Sequence[Example], epoch: int, out: Path, resume: ResumeFile, step: int
) -> None:
    description = checkpoint.description
    rows = token_ids(checkpoint.tokenizer, [example.text for example in validation], description.recipe.max_tokens)
    result = validate(epoch, predict(checkpoint.model, rows), validation, description.scheme)
    description.history.append(result)
    figures = ", ".join(f"{label} {value:.3f}" for label, value in result.average_precision.items())
    log.info("Epoch %d: validation loss %.4f; average precision %s", epoch, result.loss, figures)
    if description.best is result:
        checkpoint.save_weights(out)
    checkpoint.save_description(out)
    resume.save(step)
