"""What *Deconfounded Image Captioning: A Causal Retrospect* reports in tables 1, 3, 4 and E, and what it argues."""

from analysis.charts.names import shown_name

COLUMNS = (
    "cider_d",
    "chair_s",
    "chair_i",
    "bleu4",
    "rouge_l",
    "gender_accuracy",
    "attribute_accuracy",
    "action_accuracy",
    "quantifier_accuracy",
)

_PRINTED: dict[str, tuple[float | None, ...]] = {  # Times 100, in the order of `COLUMNS`.
    "ud": (125.3, 13.7, 8.9, 37.2, 57.3, 81, 41, 52, 46),
    "ud-bd": (126.9, 11.2, 7.6, 38.2, 58.0, 87, 50, 56, 51),
    "ud-bd-s": (127.1, 11.0, 7.5, 38.4, 58.2, 87, 51, 57, 51),
    "ud-bd-cc": (127.5, 10.9, 7.4, 38.5, 58.6, 88, 52, 57, 53),
    "ud-fd-cor": (126.5, 12.3, 8.3, 38.0, 58.0, 83, 46, 54, 50),
    "ud-fd": (127.6, 10.5, 7.0, 38.5, 58.7, 89, 55, 58, 55),
    "ud-fd-ex": (128.0, 10.3, 6.8, 38.8, 58.9, 89, 56, 58, 56),
    "ud-dic": (128.8, 10.1, 6.5, 39.0, 58.8, 91, 58, 60, 57),
    "ud-4lstm": (125.8, 13.5, 8.8),
    "ud-dic-1lstm": (127.9, 10.6, 6.8),
    "ud-dic-4lstm": (128.8, 10.1, 6.5),
    "ud-dic-small-x": (128.4, 10.3, 6.7),
    "ud-dic-large-x": (129.0, 10.0, 6.4),
    "ud-dic-small-z": (128.3, 10.4, 6.8),
    "ud-dic-large-z": (128.9, 10.1, 6.6),
    "aoa": (128.7, None, None, 38.9, 58.4),
    "aoa-dic": (131.1, None, None, 39.5, 59.0),
    "ud-balanced": (118.1, None, None, None, None, 87),
    "ud-dic-balanced": (123.4, None, None, None, None, 94),
}
FIGURES = {
    variant: {metric: value / 100 for metric, value in zip(COLUMNS, row, strict=False) if value is not None}
    for variant, row in _PRINTED.items()
}

COMPARISONS = {  # The paper sets the first of each pair against the second.
    ("ud-dic", "ud"): "DIC beats its baseline",
    ("ud-bd", "ud"): "The backdoor adjustment helps",
    ("ud-fd", "ud"): "The front-door adjustment helps",
    ("ud-fd", "ud-bd"): "The front door beats the backdoor",
    ("ud-dic", "ud-fd"): "Deconfounding S helps further",
    ("ud-dic", "ud-4lstm"): "The gain is not from size",
    ("ud-fd", "ud-fd-cor"): "Commonsense alone is not enough",
    ("ud-dic", "ud-fd-ex"): "More triples do not replace S",
    ("ud-bd-cc", "ud-bd"): "A finer split of D helps",
    ("aoa-dic", "aoa"): "DIC also helps AoA",
    ("aoa-dic", "ud-dic"): "AoA-DIC is the best model",
    ("ud-balanced", "ud"): "Balancing trades quality for gender",
    ("ud-dic-balanced", "ud-balanced"): "DIC helps on balanced data",
}


def shown_variant(variant: str) -> str:
    """Spell a variant as the paper does, with any further setting in brackets.

    >>> shown_variant("aoa-dic"), shown_variant("ud-control"), shown_variant("ud-dic-small-x")
    ('AoA-DIC', 'UD (control)', 'UD-DIC (small x)')
    """
    parts = variant.split("-")
    for length in range(len(parts), 0, -1):
        model, setting = "-".join(parts[:length]), " ".join(parts[length:])
        if (shown := shown_name(model)) != model:
            return f"{shown} ({setting})" if setting else shown
    return variant


def gap(one: str, other: str, metric: str, preset: str) -> float:
    """Return `one` minus `other` in the paper, between the rows that best match what the preset trains."""
    rows = FIGURES
    if one == "aoa-dic":  # The AoA models had table 4's second reward, and this is UD-DIC with it.
        rows = rows | {"ud-dic": {"cider_d": 1.295, "bleu4": 0.383, "rouge_l": 0.585}}
    elif preset == "small" and other in ("ud", "ud-4lstm"):  # Its UD-DIC has one LSTM, as in table 3's third row.
        rows = rows | {"ud-dic": rows["ud-dic"] | rows["ud-dic-1lstm"]}
    return round(rows[one][metric] - rows[other][metric], 4)
