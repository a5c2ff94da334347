"""A report with a choice of its models: what every chart and table of an audit is drawn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.audit.report import HUMAN, REFERENCES, Report
from analysis.audit.verdicts import have_same_images, remarks_on_withheld
from analysis.charts.chart import GREY, UNLIKE
from analysis.charts.names import with_shown_names
from analysis.charts.palette import Style, model_styles

_SALTIRE = "M-1,-.7L-.7,-1L0,-.3L.7,-1L1,-.7L.3,0L1,.7L.7,1L0,.3L-.7,1L-1,.7L-.3,0Z"
PEOPLE = Style(GREY, _SALTIRE, "✕")


@dataclass(frozen=True, eq=False)
class View:
    report: Report
    styles: dict[str, Style]  # The models on show.

    @classmethod
    def of(cls, report: Report, styles: Mapping[str, Style] | None = None, models: Iterable[str] = ()) -> "View":
        """Show some of a report's models, by default all. `styles` are kept if they cover the report."""
        known = styles if styles and set(report.models) <= set(styles) else model_styles(report.models)
        return cls(report, {model: known[model] for model in list(models) or report.models})

    @property
    def models(self) -> list[str]:
        return list(self.styles)

    @property
    def with_human(self) -> dict[str, Style]:
        return self.styles | ({HUMAN: PEOPLE} if (self.report.scores["model"] == HUMAN).any() else {})

    @property
    def with_references(self) -> dict[str, Style]:
        return ({REFERENCES: PEOPLE} if self.report.provenance["references"] else {}) | self.styles

    def scored_on(self, metric: str) -> "View":
        """Leave out the models for which a metric is withheld."""
        kept = {model: style for model, style in self.styles.items() if metric not in self.report.withheld(model)}
        return View(self.report, kept)

    def why_withheld(self, metric: str) -> str:
        """Say for which of the models on show a metric is withheld, and why. For none, the text is empty."""
        return with_shown_names(
            " ".join(map(str, remarks_on_withheld(self.report, self.models, [metric]))), self.models
        )

    @property
    def searched(self) -> dict[str, Style]:
        """The models on show that were searched for shortcuts, and any that were searched and never audited."""
        hidden = set(self.report.models) - set(self.styles)
        return model_styles([model for model in self.report.context["model"] if model not in hidden], self.styles)

    @property
    def findings(self) -> pd.DataFrame:
        findings = self.report.findings
        return findings[findings["model"].isin([*self.models, *self.searched, REFERENCES, ""])]

    @cached_property
    def provenance(self) -> dict[str, object]:
        made, images = self.report.provenance, self.report.images
        unlike = len(self.models) > 1 and not have_same_images(self.report, self.models)
        return {
            "dataset": f"{made['dataset']} ({made['images']:,} {'common ' if made.get('common_images') else ''}images)",
            "models": ", ".join(self._origin(model) for model in self.models),
            **({UNLIKE: ", ".join(f"{images[model]:,}" for model in self.models)} if unlike else {}),
            "word lists": made["word_lists"],
            "seed": made["seed"],
            "scale": "scores and shares x 100",
            "CapLens": made["caplens"],
        }

    def _origin(self, model: str) -> str:
        source = self.report.provenance["models"][model]["source"]
        return f"{model} ({source})" if source else model


def in_percent(rows: pd.DataFrame) -> pd.DataFrame:
    """Put `value`, `low` and `high` on the papers' scale, and blank them where there are too few images."""
    shown = rows[["value", "low", "high"]].astype(float).where(rows["enough"]).mul(100).round(3)
    return rows.assign(**shown).drop(columns="enough")
