import json

import pytest
from scipy import stats

from analysis.base.errors import CapLensError
from analysis.charts.palette import model_styles
from analysis.export.formats import files_of
from analysis.papers.lab import charts
from analysis.papers.lab.graph import graph_chart
from analysis.papers.lab.results import Results, results_of
from analysis.papers.lab.run import AGAINST, MODELS, Answers, Run
from analysis.papers.lab.world import World
from tests.analysis.papers.lab.stored import STORED


def planted(*rights, seed=0, strength=95):
    """Each model sees X in so many of the 200 scenes against the association, and elsewhere goes by the context."""
    world = World(strength=strength, seed=seed)
    scenes, answers = world.scenes("test"), {}
    against = [scene for scene in scenes if not scene.usual]
    for model, right in zip(MODELS.values(), rights, strict=True):
        seen = set(against[:right])
        words = [scene.truth if scene in seen else world.words[not scene.context] for scene in scenes]
        captions = [scene._replace(word=word).caption for scene, word in zip(scenes, words, strict=True)]
        answers[model] = Answers(parameters=1, captions=captions, chances=[word == "walking" for word in words])
    return Run(world=world, settings={}, scenes={str(n): scene for n, scene in enumerate(scenes)}, answers=answers)


def over_seeds(*rights, strength=95):
    return Results([planted(*each, seed=seed, strength=strength) for seed, each in enumerate(rights)])


def test_the_first_format_opens():
    run = Run.open(STORED)
    assert run.world == World("action", 90, 0)
    assert [round(12 * run.accuracy(model, AGAINST)) for model in MODELS.values()] == [6, 12, 11, 5]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "format version 2"), ({"answers": {}}, "damaged"), ({"world": 3}, "damaged")],
)
def test_a_newer_or_damaged_run_is_refused_by_name(tmp_path, change, message):
    (path := tmp_path / "run.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(CapLensError, match=rf"run\.json.*{message}"):
        Run.open(path)


def test_a_decoder_that_goes_by_the_context_is_told_from_one_that_looks():
    results = over_seeds(*[(0, 200, 100, 0)] * 3)
    assert results.accuracy["value"].tolist() == [1, 0, 1, 1, 1, 0.5, 1, 0]
    estimates = results.estimates[["value", "with_object", "without_object"]]
    assert estimates.values[:2].tolist() == [[0.5, 1, 0], [1, 1, 1]]


def test_a_setting_with_fewer_than_three_seeds_has_no_result_however_large_the_gap():
    seeds = {80: [0, 1], 90: [0], 95: [4, 0, 2]}
    runs = [planted(0, 200, 200, 200, seed=seed, strength=share) for share in seeds for seed in seeds[share]]
    [results] = results_of(runs)
    assert results.worlds == [World(seed=0), World(seed=2), World(seed=4)]


def test_a_steady_gain_counts_and_a_larger_erratic_one_does_not():
    results = over_seeds((100, 120, 200, 60), (110, 131, 90, 71), (90, 112, 190, 49))
    assert results.verdict.endswith(
        "UD-BD (+10.5 points [9.3, 11.7]) is better than UD; UD-DIC (-20.0 points [-21.2, -18.8]) is worse than UD; "
        "UD-FD (+30.0 points [-56.1, 100.0]) is not clearly different from UD."
    )


def test_the_intervals_are_students_over_seeds():
    results = over_seeds((100, 120, 0, 0), (110, 140, 0, 0), (90, 104, 0, 0), (96, 121, 0, 0))
    plain, adjusted = results.accuracy.query("scenes == @AGAINST")["by_seed"][:2]
    ends = ["low", "high"]
    assert results.accuracy.loc[1, ends].tolist() == pytest.approx(stats.ttest_1samp(plain, 0).confidence_interval())
    assert results.gains.loc[0, ends].tolist() == pytest.approx(stats.ttest_rel(adjusted, plain).confidence_interval())


def test_seeds_that_agree_on_one_scene_show_no_gain():
    assert "better" not in over_seeds(*[(100, 101, 101, 101)] * 3).verdict


def test_every_exhibit_exports():
    results, styles = over_seeds((90, 0, 0, 0), (100, 0, 0, 0), (110, 0, 0, 0)), model_styles(MODELS.values())
    weaker = over_seeds(*[(200, 200, 200, 200)] * 3, strength=60)
    drawn = {
        "90% of the time": graph_chart(World(strength=90)),
        "no case to go by": charts.estimates_chart(World(strength=100), None, styles),
        "UD-DIC (lab)": charts.estimates_chart(World(), results, styles),
        "50.0 [37.6, 62.4]": charts.accuracy_chart(results, styles),
        "Strength (%)": charts.strength_chart([weaker, results], styles),
    }
    for text, chart in drawn.items():
        assert text in files_of(chart)["svg"]() and files_of(chart)["csv"]()
    assert "37.6, 62.4]" in files_of(charts.results_table([results], styles))["tex"]()


def test_a_decoder_that_cannot_even_see_the_person_is_not_called_biased():
    results = over_seeds(*[(100, 100, 100, 0)] * 3)
    assert "fell short" not in results.verdict
    blind = results.runs[1].answers[MODELS["ud-dic"]]
    blind.captions = [caption.replace("woman", "man") for caption in blind.captions]
    assert "Training fell short for UD-DIC with 1 of the seeds" in results.verdict


def test_runs_of_another_schedule_are_never_averaged_with_the_rest():
    runs = [planted(100, 100, 100, 100, seed=seed) for seed in range(4)]
    runs[0] = runs[0].model_copy(update={"settings": {"schedule": "shorter"}})
    assert results_of(runs[:3]) == []
    assert [world.seed for world in results_of(runs)[0].worlds] == [1, 2, 3]
