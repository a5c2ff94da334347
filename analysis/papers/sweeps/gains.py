"""The verdicts of a counter-stereotype sweep.

Its baseline and its other variants never saw a counter-stereotypical picture. Its control is the baseline trained on
as many pictures chosen at random, and so shows how large a gain the test can see.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from analysis.papers.sweeps.estimates import Draws, difference_of, with_scores
from analysis.papers.sweeps.sweep import CONTROL, Gain, GainVerdict, HeldOut, Run, Sweep
from analysis.stats.seeds import Contrast, contrast
from analysis.stats.significance import discoveries

MEASURES = {
    "right_gender": ("Right gender", "Captions with the references' gender, as the mean of men's and women's rates."),
    "no_wrong_gender": ("No wrong gender", "The same, but a caption with no one gender counts too."),
    "right_action": ("Right action", "Captions that name an action, and only actions that a reference backs."),
    "no_usual_action": ("No usual action", "Captions without their objects' usual action, which no reference has."),
    "cider_d": ("CIDEr-D", "Agreement with the references, on the pictures of both kinds."),
}


def summarise_gains(recipe: dict[str, str], runs: Sequence[Run], draws: Draws, held_out: HeldOut, images: int) -> Sweep:
    """Make a counter-stereotype sweep, with a verdict on each variant's gain over the baseline."""
    sweep, seeds = with_scores(recipe, runs, draws, images, MEASURES)
    baseline, control = held_out.baseline, held_out.baseline + CONTROL
    others = [variant for variant in sweep.means if variant != baseline] if baseline in sweep.means else []
    cases = [(variant, measure) for variant in others for measure in seeds]
    gains = {case: contrast(seeds[case[1]], {case[0]: 1, baseline: -1}) for case in cases}
    shortfalls = {
        (variant, measure): contrast(seeds[measure], {control: 1, variant: -1})
        for variant, measure in cases
        if variant != control and sweep.has_seeds(control, variant)
    }
    # The control's gains are expected, and in one family with the others would make theirs easier to find.
    replicated = {case: found for case, found in gains.items() if sweep.has_seeds(baseline, case[0])}
    controls = {case: found for case, found in replicated.items() if case[0] == control}
    tested = {case: found for case, found in replicated.items() if case[0] != control}
    moved, short = _signs(controls) | _signs(tested), _signs(shortfalls)

    def verdict(variant: str, measure: str) -> GainVerdict:
        if sign := moved.get((variant, measure)):
            return "better" if sign > 0 else "worse"
        seen = moved.get((control, measure), 0) > 0
        return "no clear gain" if seen and short.get((variant, measure), 0) > 0 else "cannot tell"

    judged = [
        Gain(
            variant=variant, metric=measure, difference=difference_of(found, measure), verdict=verdict(variant, measure)
        )
        for (variant, measure), found in gains.items()
    ]
    return sweep.model_copy(update={"held_out": held_out, "gains": judged})


def _signs(contrasts: dict[tuple[str, str], Contrast]) -> dict[tuple[str, str], float]:
    """Give the sign of each difference that is significant after Benjamini-Hochberg's correction."""
    significant = discoveries([found.p(0.0) for found in contrasts.values()])
    return {case: float(np.sign(contrasts[case].value)) for case in compress(contrasts, significant)}
