"""A report as `caplens audit` prints it: JSON for programs, or text for people."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from analysis.audit.audit import Audit
from analysis.audit.comparisons import Verdict
from analysis.audit.findings import NO_FINDING
from analysis.audit.marks import UNBACKED
from analysis.audit.printed import aligned, group_lines, leakage_lines, method_lines, score_cell, slice_lines
from analysis.audit.report import HUMAN, OPTIONAL_COLUMNS, Report
from analysis.audit.requirements import Outcome
from analysis.audit.verdicts import WITHHELD, comparisons_of, is_unpaired, remarks_on_pairs, remarks_on_withheld
from analysis.metrics.families.paragraphs import BEGINNINGS, OUTCOMES, QUARTERS
from analysis.metrics.metric import Description
from analysis.metrics.registry import METRICS
from analysis.stats.intervals import MIN_SUPPORT, TOO_FEW
from analysis.text.wordlists import GENDER_NOTE

JSON_VERSION = 1
FINDINGS_SHOWN = 8
CHECKPOINTS_SHOWN = 6  # With more models, among them checkpoints, only their methods are printed.
SCALE = "Scores are on the papers' scale (CIDEr-D 120.0, not 1.2)."
PARAGRAPH_SECTIONS: dict[str, tuple[str, Iterable[str]]] = {
    "CHAIRi by position": ("chair_i", QUARTERS),
    "CHAIRs at matched length": ("chair_s", BEGINNINGS),
    "CHAIRi at matched length": ("chair_i", BEGINNINGS),
    "Recall at matched length": ("object_recall", BEGINNINGS),
    "Stated counts that are": ("counts", OUTCOMES),
}


def printed_tables(audit: Audit, in_json: bool) -> list[str]:
    """Name the tables that are printed, so that an audit need make no others."""
    tables = ["scores", "comparisons", *OPTIONAL_COLUMNS, *([] if in_json else ["findings"])]
    return [*tables, "paragraphs"] if any(map(audit.writes_paragraphs, audit.models)) else tables


def as_json(report: Report, requirements: Sequence[Outcome] = ()) -> dict[str, Any]:
    """Lay a report out for `--json`. A value that is withheld or has no support is null, as is a weak interval."""
    metrics: dict[str, dict[str, Any]] = {}
    for row in report.scores.to_dict("records"):
        numbers = {key: None if math.isnan(row[key]) else row[key] for key in ("value", "low", "high", "n")}
        metrics.setdefault(row["model"], {})[row["metric"]] = numbers
    for model in report.models:
        for metric, reason in report.withheld(model).items():
            metrics[model][metric] = {"value": None, "low": None, "high": None, "n": 0, WITHHELD: reason}
    return {
        "version": JSON_VERSION,
        "models": {model: {"images": images, "metrics": metrics[model]} for model, images in report.images.items()},
        "human_baseline": metrics.get(HUMAN),
        "comparisons": _records(report.comparisons),
        "paragraphs": _records(_printed_paragraphs(report).drop(columns="enough")),
        **{name: _records(_of_models(table)) for name, table in _optional_tables(report).items()},
        **({"requirements": [outcome._asdict() for outcome in requirements]} if requirements else {}),
        "notes": list(report.notes),
        "provenance": report.provenance,
    }


def as_text(report: Report, audit: Audit, width: int) -> str:
    """Write a report for a terminal. A table wider than `width` characters is continued below."""
    if max(report.images.values()) < MIN_SUPPORT:
        lines = [f"There are {TOO_FEW} for scores of the set, which need {MIN_SUPPORT}.", SCALE, GENDER_NOTE]
    elif len(report.methods) and len(report.models) > CHECKPOINTS_SHOWN:
        lines = [*method_lines(report, width), "--json has each checkpoint's own scores.", SCALE, GENDER_NOTE, ""]
        lines += [*leakage_lines(report, width), *slice_lines(report), *_finding_lines(report)]
    else:
        lines = [*aligned(_score_rows(report), width), "Each cell has a value, its 95% interval and its support."]
        lines += ["The human baseline is one reference scored against the others."] * bool(audit.baselines)
        lines += [SCALE, GENDER_NOTE]
        lines += [*map(str, remarks_on_withheld(report, report.models, list(report.metrics))), ""]
        lines += [*_paragraph_lines(report, width), *_difference_lines(report, width), *method_lines(report, width)]
        lines += [*group_lines(report, width), *leakage_lines(report, width), *slice_lines(report)]
        lines += _finding_lines(report)
    for model, images in report.images.items():
        if images < MIN_SUPPORT:
            lines += ["", f"{model}, image by image", *_image_lines(audit, model)]
    return "\n".join([*lines, "", *report.describe()])


def _optional_tables(report: Report) -> dict[str, pd.DataFrame]:
    """Pick the optional tables that have rows, or that were asked for and came out empty."""
    asked = ["groups", "gaps"] * bool(report.provenance.get("groups")) + ["leakage"] * ("leakage" in report.provenance)
    asked += ["slices"] * ("slices_searched" in report.provenance)
    return {name: getattr(report, name) for name in OPTIONAL_COLUMNS if len(getattr(report, name)) or name in asked}


def _of_models(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the human baseline, and the mark of support, for which a null interval stands."""
    return (table[table["model"] != HUMAN] if "model" in table else table).drop(columns="enough", errors="ignore")


def _printed_paragraphs(report: Report) -> pd.DataFrame:
    """Return the table of paragraphs, which is printed only if a model writes them."""
    return report.paragraphs if any(map(report.writes_paragraphs, report.models)) else report.paragraphs[:0]


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _score_rows(report: Report) -> list[list[str]]:
    models = list(report.scores["model"].unique())
    cells = {(row.metric, row.model): score_cell(report.metrics[row.metric], row) for row in report.scores.itertuples()}
    cells |= {(metric, model): WITHHELD for model in models for metric in report.withheld(model)}
    table = [["", *models], ["Images", *(f"{report.images[model]:,}" for model in report.models)]]
    for family in dict.fromkeys(metric.family for metric in report.metrics.values()):
        table += [[""], [family]]
        for name, metric in report.metrics.items():
            if metric.family == family:
                table.append([f"  {metric.label}", *(cells.get((name, model), "") for model in models)])
    return table


def _paragraph_lines(report: Report, width: int) -> list[str]:
    """Tabulate hallucination by position and length, and the counts."""
    rows = _printed_paragraphs(report)
    if rows.empty:
        return []
    models = [model for model in rows["model"].unique() if model != HUMAN]
    cells = {(row.measure, row.part, row.model): score_cell(METRICS["chair_i"], row) for row in rows.itertuples()}
    table = [["", *models]]
    for heading, (measure, parts) in PARAGRAPH_SECTIONS.items():
        section = [[f"  {part}", *(cells.get((measure, part, model), "") for model in models)] for part in parts]
        if filled := [line for line in section if any(line[1:])]:
            table += [[heading], *filled]
    return aligned(table, width)


def _difference_lines(report: Report, width: int) -> list[str]:
    first, *others = report.models
    if not others:
        return []
    pairs = {other: comparisons_of(report, other, first) for other in others}
    cells = {(name, other): WITHHELD for other in others for name in report.withheld(first) | report.withheld(other)}
    for other, rows in pairs.items():
        cells |= {(row.metric, other): _difference(report.metrics[row.metric], row) for row in rows.itertuples()}
    table = [[f"Difference from {first}", *others], ["  Images in common", *map(_in_common, pairs.values())]]
    for name, metric in report.metrics.items():
        differences = [cells.get((name, other), "") for other in others]
        if metric.headline and set(differences) - {"", WITHHELD}:
            table.append([f"  {metric.label}", *differences])
    key = "A paired difference is on the images that both captioned. * passes Benjamini-Hochberg at 5%."
    undecided = '"cannot tell" does not pass, even if its own interval leaves out zero, and is not shown to be level.'
    keys = [key, undecided] if any(cell.endswith(Verdict.CANNOT_TELL) for row in table for cell in row) else [key]
    return [*aligned(table, width), *keys, *map(str, remarks_on_pairs(report, report.models)), ""]


def _in_common(comparisons: pd.DataFrame) -> str:
    if comparisons.empty:
        return ""
    return f"{comparisons['images'].max():,}, {'so unpaired' if is_unpaired(comparisons) else 'paired'}"


def _finding_lines(report: Report) -> list[str]:
    sentences = report.findings["sentence"]
    if sentences.empty:
        return [NO_FINDING]
    some = f"; the {FINDINGS_SHOWN} strongest of {len(sentences)}" if len(sentences) > FINDINGS_SHOWN else ""
    return [f"Findings (Benjamini-Hochberg at 5%{some})", *(f"- {text}" for text in sentences[:FINDINGS_SHOWN])]


def _difference(metric: Description, row: Any) -> str:
    if math.isnan(row.low):
        return metric.too_few
    difference, low, high = map(metric.format, (row.difference, row.low, row.high))
    sign = "+" if float(difference) > 0 else ""
    star = " *" if row.significant else ""
    caution = " more cautious" if row.ahead == row.model else " less cautious"
    caveats = {
        Verdict.CAUTIOUS: caution,
        Verdict.EASIER_IMAGES: " on easier images",
        Verdict.CANNOT_TELL: " cannot tell",
    }
    return f"{sign}{difference} [{low}, {high}]{star}{caveats.get(row.verdict, '')}"


def _image_lines(audit: Audit, model: str) -> list[str]:
    lines = []
    no_mistakes = ("", UNBACKED) if audit.writes_paragraphs(model) else ("",)
    matches = audit.caption_scores(model).filter(["image_match"])
    for image_id, row in audit.per_image(model).join(matches).iterrows():
        caption = row["caption"]
        values = row.drop(["caption", "mistakes"]).dropna()
        scores = [f"{METRICS[name].label} {METRICS[name].format(value)}" for name, value in values.items()]
        marks = [mark for mark in audit.marks(caption, image_id) if mark.kind not in no_mistakes]
        mistakes = [f"“{caption[mark.start : mark.end]}”: {mark.kind}" for mark in marks]
        facts = scores + (mistakes or ["no mistake found"])
        lines += [f"- {image_id}: {caption}", f"  {'; '.join(facts)}"]
        lines += [f"  reference: {reference}" for reference in audit.dataset.references_of(str(image_id))]
    return lines
