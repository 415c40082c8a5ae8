"""An evaluation as tables of text, which the report, the model card and the terminal all show."""

from dataclasses import dataclass

from modstream_training.evaluation.evaluate import Evaluation
from modstream_training.evaluation.measures import PRECISIONS, Estimate
from modstream_training.evaluation.suites import Accuracies


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def summary_tables(evaluation: Evaluation) -> list[Table]:
    tables = [_label_table(evaluation, label) for label in evaluation.scheme.labels]
    tables += [_top_class_table(evaluation), _flag_rate_table(evaluation)]
    if evaluation.hatecheck:
        note = "Accuracy in percent, with a hate score of 0.5 or more read as hateful, beside the published labels."
        tables.append(_accuracy_table("HateCheck", note, evaluation.hatecheck.overall))
    return [table for table in tables if table.rows]


def hatecheck_tables(evaluation: Evaluation) -> list[Table]:
    if not evaluation.hatecheck:
        return []
    note = "Names that end in _h are hateful cases, and those in _nh are not."
    return [
        _accuracy_table("HateCheck by target group", "Accuracy in percent.", evaluation.hatecheck.by_target),
        _accuracy_table("HateCheck by functionality", note, evaluation.hatecheck.by_functionality),
    ]


def _label_table(evaluation: Evaluation, label: str) -> Table:
    rows = [
        [
            name,
            f"{found.posts:,}",
            f"{found.prevalence:.1%}",
            "no flags" if found.policy_precision is None else f"{found.policy_precision:.3f}",
            f"{found.policy_recall:.3f}",
            *(f"{e.value:.3f} ({e.low:.2f}–{e.high:.2f})" for e in found.recall_at_precision.values()),
            f"{found.roc_auc:.3f}",
        ]
        for name, measures in evaluation.sets.items()
        if (found := measures.labels.get(label))
    ]
    header = ["Posts from", "Posts", "Prevalence", "Precision", "Recall"]
    header += [*(f"Recall at {precision:.2f}" for precision in PRECISIONS), "AUC"]
    note = (
        "Precision and recall are the policy's. Recall at a precision is the best that any threshold gives on these "
        "posts, with a 95% bootstrap interval. Each precision holds at its row's prevalence, and is lower where the "
        "label is rarer. A post that was not read counts as missed."
    )
    return Table(f"Label: {label}", note, header, rows)


def _top_class_table(evaluation: Evaluation) -> Table:
    rows = [
        [name, f"{measures.posts:,}", f"{measures.unread:,}", f"{top.accuracy:.3f}", f"{top.weighted_f1:.3f}"]
        for name, measures in evaluation.sets.items()
        if (top := measures.top_class)
    ]
    header = ["Posts from", "Posts", "Not read", "Accuracy", "Weighted F1"]
    return Table("Top class", "The likeliest class, with no thresholds.", header, rows)


def _flag_rate_table(evaluation: Evaluation) -> Table:
    columns: dict[str, dict[str, Estimate]] = {}
    for name, rates in evaluation.flag_rates.items():
        columns[name] = {f"Labelled {label}": rate for label, rate in rates.labelled.items()}
        columns[name] |= {"Flagged": rates.flagged, "Reviewed": rates.reviewed, "Other language": rates.other_language}
        if any(other.screened.value for other in evaluation.flag_rates.values()):
            columns[name]["Cleared by the screen"] = rates.screened
    rows = [
        [name, f"{evaluation.flag_rates[name].posts:,}"]
        + [f"{rate.value:.2%} ({rate.low * 100:.2f}–{rate.high * 100:.2f})" for rate in rates.values()]
        for name, rates in columns.items()
    ]
    note = (
        "With exact 95% intervals. These tweets have no abuse labels. Nearly all of the ordinary ones are harmless, so "
        "their flags are mostly false alarms. Some of the dialect tweets do swear: those are flag rates, not errors."
    )
    return Table("Flag rates", note, ["Tweets", "Posts", *next(iter(columns.values()), {})], rows)


def _accuracy_table(title: str, note: str, accuracies: Accuracies) -> Table:
    rows = [[group, *(f"{value * 100:.1f}" for value in models.values())] for group, models in accuracies.items()]
    return Table(title, note, ["Cases", *next(iter(accuracies.values()), {})], rows)
