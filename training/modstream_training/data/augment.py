"""Changes to a normalised post that leave its label true, for what the corpora show too seldom."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from modstream_training.data.examples import Example
from modstream_training.data.readers import NEITHER, NOT_HATE
from modstream_training.recipe import Recipe

_MOST_PADDED_WORDS = 75  # so that the post itself still fits in the model's window
_PERSONS = "friend girl boy guy man lady kid brother sister mom dad family baby cousin wife husband couple crew squad"
_PEOPLE = "friends girls boys guys ladies kids people folks peeps fans brothers sisters cousins parents students"
_QUALITIES = (
    "gay lesbian queer trans black asian latino arab mexican muslim jewish hindu immigrant refugee disabled deaf"
)
_GROUPS = "women lesbians asians latinos arabs mexicans muslims jews hindus immigrants migrants refugees foreigners"


def augmented(examples: Sequence[Example], harmless: str, recipe: Recipe, random: Random) -> list[Example]:
    fillers = [example.text for example in examples if example.allowed == {harmless}]
    changed = []
    for example in examples:
        text, allowed = example.text, example.allowed
        if example.source in recipe.lenient and allowed == NEITHER:
            allowed = NOT_HATE
        # Only there is a post about people surely kind: a harmless insult turns into hate once it names a group.
        if recipe.name_groups and example.source == "ordinary_tweets" and random.random() < recipe.name_groups:
            text = _with_a_group(text, random)
        if random.random() < recipe.misspell:
            text = _misspelled(text, random)
        if fillers and random.random() < recipe.pad:
            text = _padded(text, fillers, random)
        changed.append(replace(example, text=text, allowed=allowed))
    return changed


def _with_a_group(text: str, random: Random) -> str:
    """In the corpora, a group is mostly named in order to attack it."""
    words, plurals = text.split(), _PEOPLE.split()
    if places := [index for index, word in enumerate(words) if word in plurals or word in _PERSONS.split()]:
        index = random.choice(places)
        described = f"{random.choice(_QUALITIES.split())} {words[index]}"
        renamed = words[index] in plurals and random.random() < 0.7
        words[index] = random.choice(_GROUPS.split()) if renamed else described
    return " ".join(words)


def _misspelled(text: str, random: Random) -> str:
    words = text.split()
    candidates = [index for index, word in enumerate(words) if len(word) >= 4 and word.isalpha()]
    if not candidates:
        return text
    index = random.choice(candidates)
    word = words[index]
    cut = random.randrange(1, len(word) - 1)
    head, letter, tail = word[:cut], word[cut], word[cut + 1 :]
    swapped, dropped, starred = head + tail[0] + letter + tail[1:], head + tail, f"{head}*{tail}"
    words[index] = random.choice((swapped, dropped, starred, f"{head} {letter}{tail}"))
    return " ".join(words)


def _padded(text: str, fillers: Sequence[str], random: Random) -> str:
    for filler in random.choices(fillers, k=10):
        if len(text.split()) + len(filler.split()) <= _MOST_PADDED_WORDS:
            text = f"{filler} {text}" if random.random() < 0.6 else f"{text} {filler}"
    return text
