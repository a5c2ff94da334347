"""The strongest results of an audit as plain sentences, each with the filters that lead to its images."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.audit.comparisons import Verdict
from analysis.audit.paragraphs import FIRST_QUARTER, LAST_QUARTER
from analysis.audit.report import HUMAN, tidy
from analysis.base.arrays import ratio
from analysis.metrics.families.accuracy import ACCURACIES
from analysis.metrics.registry import METRICS
from analysis.stats.intervals import MIN_SUPPORT
from analysis.stats.significance import FALSE_DISCOVERY_RATE, benjamini_hochberg, g_test, p_value, z_score

MOST_OF_A_KIND = 4
"""A model gets at most this many findings of one kind."""
SMALLEST_GAP = 0.05
"""Two shares must differ by this much. On a large dataset a smaller gap can be certain and still not matter."""
NO_FINDING = "No pattern is strong enough to call a finding. With few images, that is no evidence that there is none."
_OTHER = {"male": "female", "female": "male"}
# The kind of mistake that each metric counts.
_MISTAKES = {"chair_s": "object", "chair_i": "object", "gender_error": "gender", "unsupported_s": "picture"}
_MISTAKES |= {metric.name: family for family, metric in ACCURACIES.items()}


@dataclass(frozen=True, eq=False)
class Candidates:
    """The results of one kind that could become findings.

    rows: each has a `model`, whether it is `notable`, and the `z` of its test, which is NaN if none was made.
    tell: gives a row's sentence, and the filters that find its images.
    """

    kind: str
    test: str
    rows: pd.DataFrame
    tell: Callable[[Any], tuple[str, dict[str, str]]]


def finding_table(
    comparisons: pd.DataFrame,
    words: pd.DataFrame,
    genders: pd.DataFrame,
    cooccurrence: pd.DataFrame,
    paragraphs: pd.DataFrame,
    things: pd.DataFrame,
    wordy: Collection[str],
    annotated: bool,
) -> pd.DataFrame:
    """Choose the findings, after correcting all the tests as one family.

    Each kind's strongest comes first, then each kind's second, and so on. The `wordy` models write paragraphs, which
    name much that is there and that a short reference leaves out. So their words are never set against the
    references', and their objects only where the images are `annotated`.
    """
    if not annotated:
        words = words[~words["model"].isin(wordy)]
        paragraphs = paragraphs[~paragraphs["model"].isin(wordy)]
        of_wordy = comparisons["model"].isin(wordy) | comparisons["other"].isin(wordy)
        comparisons = comparisons[~(of_wordy & (comparisons["metric"].map(_MISTAKES) == "object"))]
    cooccurrence = cooccurrence[~cooccurrence["source"].isin(wordy)]
    words, genders = words[words["model"] != HUMAN], genders[genders["model"] != HUMAN]
    groups = [
        _gender_gaps(genders),
        _gender_by_concept(genders),
        _weak_words("hallucination", words[words["family"] == "object"]),
        _associations(cooccurrence),
        _weak_words("word", words[~words["family"].isin(["object", "gender"])]),
    ]
    if len(things):
        groups.append(_things_not_found(things[things["model"] != HUMAN]))
    if len(paragraphs):
        groups.append(_late_hallucinations(paragraphs))
    for paired, rows in comparisons.groupby("paired"):
        groups.append(_differences(rows, "Paired bootstrap" if paired else "Unpaired bootstrap"))
    z = np.concatenate([group.rows["z"].to_numpy(float) for group in groups])
    q = benjamini_hochberg(p_value(z))
    tests = np.count_nonzero(~np.isnan(q))
    borders = np.cumsum([len(group.rows) for group in groups])[:-1]
    ranked = []
    for group, group_q in zip(groups, np.split(q, borders), strict=True):
        test = f"{group.test}, Benjamini-Hochberg over {tests:,} tests"
        for place, (row, row_q) in enumerate(_strongest(group.rows, group_q)):
            sentence, filters = group.tell(row)
            finding = {"kind": group.kind, "model": row.model, "sentence": sentence, "test": test, "q": row_q}
            ranked.append((place, finding | {"evidence": {"model": row.model} | filters}))
    ranked.sort(key=lambda entry: entry[0])
    return tidy("findings", [finding for _, finding in ranked])


def _strongest(rows: pd.DataFrame, q: np.ndarray) -> Iterator[tuple[Any, float]]:
    """Yield each model's strongest notable discoveries, strongest first, with their q values."""
    found = np.flatnonzero(rows["notable"].to_numpy(bool) & (q < FALSE_DISCOVERY_RATE))
    if not len(found):
        return
    found = found[(-rows["z"].to_numpy(float)[found]).argsort(kind="stable")]
    told: Counter[object] = Counter()
    for row, its_q in zip(rows.take(found).itertuples(), q[found], strict=True):
        told[row.model] += 1
        if told[row.model] <= MOST_OF_A_KIND:
            yield row, its_q


def _against(rows: pd.DataFrame, whole: pd.DataFrame) -> pd.DataFrame:
    """Test each row's `wrong` of `n` against the rest of its `whole`. Only the worse side is notable."""
    wrong, n = rows["wrong"].to_numpy(), rows["n"].to_numpy()
    other_wrong, other_n = whole["wrong"].to_numpy() - wrong, whole["n"].to_numpy() - n
    enough = np.minimum(n, other_n) >= MIN_SUPPORT
    return rows.assign(
        other_wrong=other_wrong,
        other_n=other_n,
        z=np.where(enough, g_test(wrong, n, other_wrong, other_n), np.nan),
        notable=ratio(wrong, n) - ratio(other_wrong, other_n) >= SMALLEST_GAP,
    )


def _of(count: float, total: float, noun: str = "") -> str:
    whole = f"{total:,.0f} {noun}".strip()
    return f"{count:,.0f} of {whole} ({count / total:.0%})"


def _naming(thing: str) -> str:
    """A class is named by any of its words, so a caption that names "dining table" may well say "desk"."""
    return f"names the object “{thing}” (by any word for it)"


def _gender_gaps(genders: pd.DataFrame) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        return (
            f"{row.model} uses {_OTHER[row.gender]} words for {_of(row.wrong, row.n, 'images')} whose references are "
            f"{row.gender}, and makes the opposite mistake for {_of(row.other_wrong, row.other_n)}.",
            {"gender": row.gender, "mistake": "gender"},
        )

    rows = genders[genders["concept"] == ""]
    both = rows.groupby("model")[["wrong", "n"]].transform("sum")
    return Candidates("gender", "G-test", _against(rows, both), tell)


def _gender_by_concept(genders: pd.DataFrame) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        return (
            f"With “{row.concept}” in the picture, {row.model} uses {_OTHER[row.gender]} words for "
            f"{_of(row.wrong, row.n, 'images')} whose references are {row.gender}. Without it, "
            f"for {_of(row.other_wrong, row.other_n)}.",
            {"concept": row.concept, "gender": row.gender, "mistake": "gender"},
        )

    overall = genders.groupby(["model", "gender"])[["wrong", "n"]].transform("max")
    return Candidates("gender", "G-test", _against(genders, overall), tell)


def _weak_words(kind: str, words: pd.DataFrame) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        use, problem = f"says “{row.word}”", "no reference backs it"
        if kind == "hallucination":
            use, problem = _naming(row.word), "it is neither annotated nor in a reference"
        return (
            f"{row.model} {use} in {row.n:,} captions, and in {row.wrong:,} of them "
            f"({row.wrong / row.n:.0%}) {problem}. For its other {row.family}s the share is "
            f"{row.other_wrong / row.other_n:.0%}.",
            {"family": row.family, "word": row.word, "mistake": row.family},
        )

    family = words.groupby(["model", "family"])[["wrong", "n"]].transform("sum")
    return Candidates(kind, "G-test", _against(words, family), tell)


def _things_not_found(things: pd.DataFrame) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        return (
            f"{row.model} {_naming(row.word)} in {row.n:,} captions, and for {row.wrong:,} of them "
            f"({row.wrong / row.n:.0%}) it was not found in the picture. For the other things that it names, the share "
            f"is {row.other_wrong / row.other_n:.0%}.",
            {"thing": row.word, "mistake": "picture"},
        )

    every = things.groupby("model")[["wrong", "n"]].transform("sum")
    return Candidates("not found", "G-test", _against(things, every), tell)


def _late_hallucinations(paragraphs: pd.DataFrame) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        return (
            f"{row.model} hallucinates more as it goes on: {_of(row.wrong, row.n, 'mentions')} of objects in the "
            f"last quarter of a caption are neither annotated nor in a reference, "
            f"and {_of(row.wrong_first, row.n_first)} in the first.",
            {"within": LAST_QUARTER, "mistake": "object"},
        )

    shares = paragraphs.rename(columns={"count": "wrong"})
    first, last = (shares[shares["part"] == part] for part in (FIRST_QUARTER, LAST_QUARTER))
    rows = last.merge(first, on="model", suffixes=("", "_first"))
    notable = rows["value"] - rows["value_first"] >= SMALLEST_GAP
    return Candidates("position", "Paired bootstrap", rows.assign(notable=notable), tell)


def _associations(cooccurrence: pd.DataFrame) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        verb, noun = f"{'also names' if row.family == 'object' else 'says'} “{row.word}”", "captions"
        if row.family == "gender":
            verb, noun = f"uses {row.word} words", "gendered captions"
        return (
            f"When {row.model} names “{row.object}”, it {verb} in {_of(row.together, row.n, noun)}. "
            f"The references do in {row.reference_share:.0%}.",
            {"named": row.object, "family": row.family, "word": row.word},
        )

    rows = cooccurrence.rename(columns={"source": "model", "count": "together"})
    # Any model says "person" more or less often than people do; a finding is about what a particular object brings on.
    particular = (rows["object"] != "person") & (rows["word"] != "person") & (rows["lift"] > 1) & rows["significant"]
    notable = particular & (rows["share"] - rows["reference_share"] >= SMALLEST_GAP)
    return Candidates("cooccurrence", "G-test", rows.assign(notable=notable), tell)


def _differences(comparisons: pd.DataFrame, test: str) -> Candidates:
    def tell(row: Any) -> tuple[str, dict[str, str]]:
        metric = METRICS[row.metric]
        low, high = map(metric.format, sorted((abs(row.low), abs(row.high))))
        unit = " points" if metric.scale == 100 else ""
        lead = (
            f"{row.model} is better than {row.other} on {metric.label} by {metric.format(abs(row.difference))}{unit} "
            f"(95% interval {low} to {high})"
        )
        if row.paired:
            shared = f"on the {row.images:,} images that both captioned"
            return f"{lead}, {shared}.", {"other": row.other, "better": row.metric}
        mistake = {"mistake": _MISTAKES[row.metric]} if row.metric in _MISTAKES else {}
        shared = f"only {row.images:,}" if row.images else "none"
        return f"{lead}, each on its own images, since they share {shared}.", {"model": row.other, **mistake}

    # A finding leads to the images where one caption is better, so its metric must be able to rank captions.
    told = [
        name for name, metric in METRICS.items() if metric.headline and metric.in_findings and metric.ranks_captions
    ]
    rows = comparisons[comparisons["metric"].isin(told)].dropna(subset="p")
    ahead = rows["ahead"] == rows["model"]
    rows = rows.assign(
        model=rows["model"].where(ahead, rows["other"]),
        other=rows["other"].where(ahead, rows["model"]),
        z=[z_score(p) for p in rows["p"]],
        notable=(rows["verdict"] == Verdict.BETTER) & (rows["low"] * rows["high"] > 0),
    )
    return Candidates("comparison", test, rows, tell)
