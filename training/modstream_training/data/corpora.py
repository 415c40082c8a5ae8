"""Readers for the public corpora. Each takes its own folder and yields examples with their split."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from modstream.errors import UserError
from modstream_training.data.examples import Example, Split, split_by_text

HATE, OFFENSIVE, NEITHER = frozenset({"hate"}), frozenset({"offensive"}), frozenset({"neither"})
NOT_HATE = OFFENSIVE | NEITHER
ABUSIVE = HATE | OFFENSIVE

Row = tuple[str, frozenset[str], Split]
_ORDINARY_KEPT_FOR_MEASURING = 10_000


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)


def _official(split: str, text: str) -> Split:
    """The authors' development split is halved, so that calibration never sees what picked the checkpoint."""
    if split in ("dev", "val", "valid", "validation"):
        return split_by_text(text, {"validation": 0.5, "calibration": 0.5})
    official: Mapping[str, Split] = {"train": "train", "test": "test"}
    return official[split]


def _hate_or_not(label: str) -> frozenset[str]:
    return {"1": HATE, "hate": HATE, "0": NOT_HATE, "nothate": NOT_HATE}[label]


def _davidson(folder: Path) -> Iterator[Row]:
    for row in _rows(folder / "labeled_data.csv"):
        split = split_by_text(row["tweet"], {"test": 0.1, "calibration": 0.05, "validation": 0.05})
        yield row["tweet"], (HATE, OFFENSIVE, NEITHER)[int(row["class"])], split


def _dynahate(folder: Path) -> Iterator[Row]:
    for row in _rows(folder / "dynahate.csv"):
        text = re.sub(r"\bhttp\b(?!:)", "http://", row["text"])
        yield text, _hate_or_not(row["label"]), _official(row["split"], text)


def _hatexplain(folder: Path) -> Iterator[Row]:
    # Its placeholders become something that the normaliser turns into ours.
    originals = {"user": "@user", "url": "http://", "email": "", "censored": "", "phone": "00"}
    originals |= dict.fromkeys(("number", "percent", "date", "money", "time"), "00")
    labels = {"hatespeech": HATE, "offensive": OFFENSIVE, "normal": NEITHER}
    for row in _rows(folder / "hatexplain.csv"):
        text = re.sub(r"<(\w+)>", lambda tag: originals.get(tag[1], ":)"), row["text"])
        yield text, labels[row["label"]], _official(row["split"], text)


def _measuring_hate_speech(folder: Path) -> Iterator[Row]:
    for split in ("train", "dev", "test"):
        for row in _rows(folder / f"{split}.csv"):
            text = re.sub(r"\bURL\b", "http://", row["text"])
            yield text, _hate_or_not(row["label"]), _official(split, text)


def _hatemoji(folder: Path) -> Iterator[Row]:
    for split in ("train", "validation", "test"):
        for row in _rows(folder / f"{split}.csv"):
            yield row["text"], _hate_or_not(row["label_gold"]), _official(split, row["text"])


def _convabuse(folder: Path) -> Iterator[Row]:
    def votes(row: Mapping[str, str], *answers: str) -> int:
        return len({name.partition("_")[0] for name, vote in row.items() if vote == "1" and name.endswith(answers)})

    for split in ("train", "valid", "test"):
        for row in _rows(folder / f"ConvAbuseEMNLP{split}.csv"):
            abusive = votes(row, "is_abuse.-1", "is_abuse.-2", "is_abuse.-3")
            harmless = votes(row, "is_abuse.1", "is_abuse.0")
            if abusive == harmless:
                continue
            # Its annotators marked prejudice, mostly aimed at a chat bot, and were not asked whether it was hate.
            prejudiced = votes(row, "_racist", "_sexist", "_homophobic", "_transphobic", "_ableist")
            allowed = NEITHER if harmless > abusive else ABUSIVE if prejudiced else OFFENSIVE
            yield row["user"], allowed, _official(split, row["user"])


def _ordinary_tweets(folder: Path) -> Iterator[Row]:
    tweets = (folder / "ordinary_tweets.txt").read_text(encoding="utf-8").rstrip("\n").split("\n")
    for index, tweet in enumerate(tweets):
        yield tweet, NEITHER, "train" if index < len(tweets) - _ORDINARY_KEPT_FOR_MEASURING else "test"


def _hatecheck(folder: Path) -> Iterator[Row]:
    for row in _rows(folder / "test_suite_cases.csv"):
        yield row["test_case"], HATE if row["label_gold"] == "hateful" else NOT_HATE, "test"


@dataclass(frozen=True)
class Corpus:
    folder: str
    read: Callable[[Path], Iterator[Row]]
    credit: str
    licence: str
    published_at: str
    trains_by_default: bool = True


CORPORA = {
    "davidson": Corpus(
        "davidson",
        _davidson,
        "Davidson, Warmsley, Macy and Weber 2017; labelled by crowd workers",
        "MIT",
        "github.com/t-davidson/hate-speech-and-offensive-language",
    ),
    "dynahate": Corpus(
        "dynahate",
        _dynahate,
        "Vidgen, Thrush, Waseem and Kiela 2021; written and labelled by trained annotators",
        "not stated by the authors",
        "github.com/bvidgen/Dynamically-Generated-Hate-Speech-Dataset",
    ),
    "hatexplain": Corpus(
        "hatexplain",
        _hatexplain,
        "Mathew et al. 2021; labelled by crowd workers",
        "MIT",
        "github.com/hate-alert/HateXplain",
    ),
    "measuring_hate_speech": Corpus(
        "measuring_hate_speech",
        _measuring_hate_speech,
        "Kennedy et al. 2020 and Sachdeva et al. 2022; labelled by crowd workers",
        "CC BY 4.0",
        "huggingface.co/datasets/ucberkeley-dlab/measuring-hate-speech",
    ),
    "hatemoji": Corpus(
        "hatemoji",
        _hatemoji,
        "Kirk et al. 2021; written and labelled by annotators",
        "CC BY 4.0",
        "github.com/HannahKirk/Hatemoji",
    ),
    "convabuse": Corpus(
        "convabuse",
        _convabuse,
        "Cercas Curry, Abercrombie and Rieser 2021; labelled by annotators",
        "CC BY 4.0",
        "github.com/amandacurry/convabuse",
    ),
    "ordinary_tweets": Corpus(
        "tweeteval",
        _ordinary_tweets,
        "TweetEval's emoji task, Barbieri et al. 2018 and 2020; unlabelled, and taken to be harmless",
        "the task's and Twitter's terms",
        "github.com/cardiffnlp/tweeteval",
        trains_by_default=False,
    ),
    "hatecheck": Corpus(
        "hatecheck",
        _hatecheck,
        "Röttger et al. 2021",
        "CC BY 4.0",
        "github.com/paul-rottger/hatecheck-data",
        trains_by_default=False,
    ),
}


def corpora_in(data: Path) -> list[str]:
    return [name for name, corpus in CORPORA.items() if (data / corpus.folder).is_dir()]


def read_corpora(data: Path, names: Sequence[str]) -> list[Example]:
    examples: list[Example] = []
    for name in names:
        corpus = CORPORA[name]
        folder = data / corpus.folder
        try:
            examples += (Example(text, allowed, name, split) for text, allowed, split in corpus.read(folder))
        except FileNotFoundError as error:
            raise UserError(f"{error.filename} is missing. The authors publish it at {corpus.published_at}.") from None
        except (LookupError, ValueError, TypeError, csv.Error) as error:
            raise UserError(
                f"{folder} is not in the form that docs/training.md gives for {name} ({type(error).__name__}: {error})."
            ) from None
    return examples
