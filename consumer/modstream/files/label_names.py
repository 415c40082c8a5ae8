"""From labels as people write them to a model's classes."""

from collections.abc import Iterable, Mapping

from modstream.bundle.labels import LabelScheme
from modstream.errors import UserError
from modstream.files.layout import FileError, folded
from modstream.wording import printable

_NEGATIONS = ("not ", "non ", "no ", "not", "non")


class LabelNames:
    """A label gives the set of classes that it allows: one, or several where it is partial, as "not hate" is."""

    def __init__(self, scheme: LabelScheme, mapping: Mapping[str, str] | None = None) -> None:
        self._scheme = scheme
        own = {"neither": frozenset({scheme.harmless})}
        for label, classes in scheme.labels.items():
            own |= {negation + folded(label): frozenset(scheme.classes) - set(classes) for negation in _NEGATIONS}
        own |= {folded(name): frozenset({name}) for name in scheme.classes}
        self._classes = dict(own)
        for theirs, ours in (mapping or {}).items():
            choices = [folded(choice) for choice in ours.split("|")]
            if not own.keys() >= set(choices):
                raise UserError(f"--map {theirs}={ours}: the right side must be one of {self._choices()}.")
            self._classes[_key(theirs)] = frozenset().union(*(own[choice] for choice in choices))

    def get(self, label: str) -> frozenset[str] | None:
        return self._classes.get(_key(label))

    def resolve(self, label: str, file: object, row: int) -> frozenset[str]:
        if (classes := self.get(label)) is None:
            # A long one is likely a post, from the wrong column.
            shown = f"'{printable(label)}'" if len(label) <= 30 else f"of {len(label)} characters"
            remedy = f"Say what it means with --map, such as --map 'THEIRS={self._scheme.classes[0]}'."
            raise FileError(file, row, f"the label {shown} is not one of {self._choices()}. {remedy}")
        return classes

    def _choices(self) -> str:
        return ", ".join([*self._scheme.classes, *(f"not {label}" for label in self._scheme.labels)])


def parse_label_map(pairs: Iterable[str] | None) -> dict[str, str]:
    """From `THEIRS=OURS` flags."""
    mapping = {}
    for pair in pairs or ():
        theirs, _, ours = pair.rpartition("=")
        if not theirs.strip() or not ours.strip():
            raise UserError(f"--map {pair}: write THEIRS=OURS, such as --map toxic=offensive.")
        mapping[theirs] = ours
    return mapping


def _key(label: str) -> str:
    """Numbers are compared as numbers: -1 is not 1, and a spreadsheet's 1.0 is."""
    try:
        return repr(float(label))
    except ValueError:
        return folded(label) or label.strip()
