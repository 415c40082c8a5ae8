"""Writes an evaluation as JSON and as one HTML page that needs nothing else."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from modstream_training.evaluation.evaluate import Evaluation
from modstream_training.evaluation.plots import figures
from modstream_training.evaluation.tables import hatecheck_tables, summary_tables

JSON_REPORT, HTML_REPORT = "evaluation.json", "report.html"


def write_report(evaluation: Evaluation, out: Path) -> None:
    (out / JSON_REPORT).write_text(evaluation.model_dump_json(indent=1), encoding="utf-8")
    templates = Environment(loader=PackageLoader("modstream_training"), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        summary=summary_tables(evaluation),
        details=hatecheck_tables(evaluation),
        figures=figures(evaluation),
    )
    (out / HTML_REPORT).write_text(page, encoding="utf-8")
