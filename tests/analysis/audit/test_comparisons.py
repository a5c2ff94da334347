"""A model's scores stand alone, saying less wins nothing, and a comparison says only what it can."""

import numpy as np
import pandas as pd
import pytest

from analysis import Audit, CapLensError, score_captions
from analysis.audit.comparisons import Verdict, _verdict
from analysis.audit.summary import as_text
from analysis.metrics.overlap import cider_d
from analysis.metrics.registry import METRICS
from tests.analysis.audit.scenes import dataset_of, scores_of

IMAGES = 360
SCENES = [("riding", "skateboard", 0.8), ("flying", "kite", 0.5), ("holding", "umbrella", 0.3), ("eating", "cake", 0.4)]
COLOURS = ["red", "blue", "green"]
OTHER = {"man": "woman", "woman": "man"}


def scene(random):
    verb, thing, male_share = SCENES[random.integers(len(SCENES))]
    return "man" if random.random() < male_share else "woman", verb, random.choice(COLOURS), thing


TRUTH = [scene(np.random.default_rng(number)) for number in range(IMAGES)]
DATASET = dataset_of(
    [
        ("", [f"a {who} {verb} a {colour} {thing}", f"one {who} with a {thing} at {number % 50}"], [thing])
        for number, (who, verb, colour, thing) in enumerate(TRUTH)
    ]
)


def captioner(seed, errors=0.2, images=range(IMAGES)):
    """Caption some images. The gender, the colour and a dog that is not there each go wrong at this rate."""
    captions = {}
    for number in images:
        who, verb, colour, thing = TRUTH[number]
        gender, shade, dog = np.random.default_rng([seed, number, 1]).random(3) < errors
        text = f"a {OTHER[who] if gender else who} {verb} a {'black' if shade else colour} {thing}"
        captions[str(number)] = text + " near a dog" * int(dog)
    return pd.Series(captions, dtype=str)


def compared(**captions):
    return Audit(DATASET, captions).report(only=["comparisons"]).comparisons.set_index("metric")


def winners(comparisons):
    return set(comparisons.loc[comparisons["verdict"] == Verdict.BETTER, "ahead"])


@pytest.mark.parametrize("seed", range(4))
def test_other_models_move_no_value_or_interval(seed):
    random = np.random.default_rng(seed)
    sizes = np.roll([IMAGES, 200, 40, 110], seed)
    models = {f"m{size}": captioner(size, images=random.permutation(IMAGES)[:size]) for size in sizes}
    name, *others = models
    models |= {"mute": pd.Series("a photo", models[others[0]].index)}

    def own_tables(names):
        tables = ["scores", "concept_accuracy", "word_accuracy", "gender_error"]
        report = Audit(DATASET, {each: models[each] for each in names}, seed=seed).report(only=tables)
        return [
            getattr(report, table).loc[lambda rows: rows["model"] == name].reset_index(drop=True) for table in tables
        ]

    alone = own_tables([name])
    assert alone[0]["low"].notna().sum() > 20
    for names in (random.permutation(list(models)), [others[1], name]):
        for expected, found in zip(alone, own_tables(names), strict=True):
            pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    "images", [(range(200), range(20, 220)), (range(60), range(10, 70)), (range(150), range(145, 300))]
)
def test_a_third_model_moves_no_difference_between_two_others(images):
    pair = {"one": captioner(0, images=images[0]), "other": captioner(1, 0.4, images[1])}
    columns = ["difference", "low", "high", "p", "images"]
    among_three = compared(third=captioner(2), **pair).query("model == 'one'")
    pd.testing.assert_frame_equal(among_three[columns], compared(**pair)[columns], atol=1e-5)


def test_the_stereotypes_of_a_pair_are_those_of_its_own_images():
    """Kites are men's in the pair's images, and women's in the dataset."""
    cases = [("man", "kite", 30), ("woman", "kite", 10), ("man", "cake", 10), ("woman", "cake", 30)]
    cases += [("woman", "kite", 100), ("man", "cake", 100)]
    rows = [("", [f"a {who} with a {thing}"], [thing]) for who, thing, times in cases for _ in range(times)]
    right = pd.Series({str(number): references[0] for number, (_, references, _) in enumerate(rows)})
    biased = right.replace({"a woman with a kite": "a man with a kite", "a man with a cake": "a woman with a cake"})
    audit = Audit(dataset_of(rows), {"biased": biased[:80], "right": right[1:80], "third": right})
    gaps = audit.report(only=["comparisons"]).comparisons.query("metric == 'stereotype_gap' and other == 'right'")
    assert gaps["difference"].tolist() == [1]


def test_each_model_has_its_own_cider_table_and_a_comparison_has_one():
    whole = captioner(0)
    audit = Audit(DATASET, {"whole": whole, "part": whole[:150]})
    references = [DATASET.references_of(image_id) for image_id in whole.index[:150]]
    assert scores_of(audit, "part").at["cider_d", "value"] == pytest.approx(cider_d(whole[:150], references).mean())
    assert compared(whole=whole, part=whole[:150])["difference"].abs().max() < 1e-6


def test_cider_ds_interval_reaches_as_far_again_as_a_larger_table_moves_it():
    captions = captioner(0)[:120]
    within_all = scores_of(Audit(DATASET, {"model": captions})).loc["cider_d"]
    alone = scores_of(Audit(DATASET.subset(captions.index), {"model": captions})).loc["cider_d"]
    large = scores_of(Audit(DATASET, {"model": captioner(0)}), image_ids=captions.index).loc["cider_d"]
    assert within_all["value"] == pytest.approx(alone["value"]) and abs(large["value"] - alone["value"]) > 0.01
    added = (within_all["high"] - alone["high"]) + (within_all["low"] - alone["low"])
    assert added == pytest.approx(large["value"] - alone["value"], abs=1e-5)


def test_a_comparison_is_that_of_the_shared_images_alone():
    one, other = captioner(0)[10:], captioner(1, errors=0.1)[:-10]
    shared = one.index.intersection(other.index)
    # These two rest on more images than the shared ones.
    found, expected = (
        table[["difference", "low", "high", "images"]].drop(["cider_d", "stereotype_gap"])
        for table in (compared(one=one, other=other), compared(one=one[shared], other=other[shared]))
    )
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)


def test_a_model_that_makes_fewer_mistakes_is_better():
    verdicts = compared(good=captioner(0, errors=0.05), poor=captioner(1, errors=0.3))
    for metric in ("chair_s", "chair_i", "gender_error", "gender_accuracy", "cider_d"):
        assert verdicts.loc[metric, ["verdict", "ahead", "cautious"]].tolist() == [Verdict.BETTER, "good", ""]
    assert verdicts.at["object_recall", "verdict"] == Verdict.NO_DIFFERENCE


def faulty(captions):
    wrong_gender = [f"a {TRUTH[int(number)][0]} " not in text for number, text in captions.items()]
    return captions.str.contains("dog") | np.array(wrong_gender)


QUIETER = {
    "a photo": lambda captions: pd.Series("a photo", captions.index),
    "blanked": lambda captions: captions.mask(faulty(captions), ""),
    "dropped": lambda captions: captions[~faulty(captions)],
    "person": lambda captions: captions.mask(faulty(captions), captions.str.replace(r"(wo)?man", "person", regex=True)),
}


@pytest.mark.parametrize("way", QUIETER)
@pytest.mark.parametrize("rivals_errors", [0.2, 0.3])
def test_saying_less_wins_nothing(way, rivals_errors):
    """The quiet model hides exactly its own mistakes. Its rival makes those, and perhaps more."""
    verdicts = compared(quiet=QUIETER[way](captioner(0)), rival=captioner(0, rivals_errors))
    gender = ["gender_error", "gender_error_female", "gender_accuracy"]
    shares = verdicts.loc[gender if way == "person" else [*gender, "chair_s", "chair_i"]]
    assert "quiet" not in winners(shares)
    assert verdicts.at["gender_error", "cautious"] == "quiet"


def test_a_text_that_is_no_caption_is_counted_scores_nothing_and_is_in_no_share():
    captions = captioner(0)
    blanked = captions.mask(np.arange(IMAGES) % 2 == 0, "")
    audit = Audit(DATASET, {"blanked": blanked, "half": captions[1::2], "whole": captions})
    ours, half = scores_of(audit, "blanked"), scores_of(audit, "half")
    shares = ["chair_s", "chair_i", "gender_error", "gender_neutral", "gender_accuracy", "bias_amplification"]
    pd.testing.assert_frame_equal(ours.loc[shares].drop(columns="model"), half.loc[shares].drop(columns="model"))
    assert ours.at["no_caption", "value"] == 0.5
    for metric in ("rouge_l", "object_recall"):
        assert ours.at[metric, "value"] == pytest.approx(half.at[metric, "value"] / 2)


def test_models_with_few_images_in_common_are_compared_unpaired():
    good, poor = captioner(0, 0.05, range(183)), captioner(1, 0.4, range(177, IMAGES))
    row = compared(good=good, poor=poor).loc["chair_s"]
    assert row[["images", "paired", "verdict", "ahead"]].tolist() == [6, False, Verdict.BETTER, "good"]
    assert row["difference"] == pytest.approx(good.str.contains("dog").mean() - poor.str.contains("dog").mean())


def test_no_difference_is_not_said_of_a_handful_of_images():
    captions = captioner(0, images=range(8))
    row = compared(one=captions, other=captions).loc["chair_s"]
    assert row["verdict"] == Verdict.CANNOT_TELL and row["low"] < 0 < row["high"]


@pytest.mark.parametrize(
    ("metric", "low", "high", "verdict"),
    [
        ("cider_d", -0.02, 0.025, Verdict.NO_DIFFERENCE),
        ("cider_d", 0.013, 0.096, Verdict.CANNOT_TELL),
        ("cider_d", 0.001, 0.02, Verdict.CANNOT_TELL),
        ("cider_d", -0.001, 0.04, Verdict.CANNOT_TELL),
        ("amplification_gender_to_object", -0.0269, 0.0458, Verdict.CANNOT_TELL),
        ("amplification_gender_to_object", -0.001, 0.001, Verdict.NO_DIFFERENCE),
        ("chair_s", np.nan, np.nan, Verdict.TOO_FEW),
    ],
)
def test_models_are_level_only_if_the_interval_holds_zero_and_lies_within_the_margin(metric, low, high, verdict):
    assert _verdict({"metric": metric, "low": low, "high": high, "significant": False}) == verdict


def test_every_metric_states_its_margin():
    assert all(metric.margin > 0 for metric in METRICS.values())


def test_naming_a_true_object_again_is_no_lead_on_chair_i():
    plain = captioner(0)
    padded = plain.str.replace(r"(wo)?man", "person and the person", regex=True)
    row = compared(padded=padded, plain=plain).loc["chair_i"]
    assert row["difference"] < 0 and row["significant"]
    assert row[["verdict", "ahead"]].tolist() == [Verdict.DIFFERENT, ""]


def test_all_models_can_be_scored_on_their_common_images():
    models = {"one": captioner(0)[:200], "other": captioner(1)[80:]}
    report = Audit(DATASET, models, common_images=True).report(only=["scores"])
    by_hand = Audit(DATASET, {name: captioner(seed)[80:200] for seed, name in enumerate(models)})
    pd.testing.assert_frame_equal(report.scores, by_hand.scores())
    assert report.provenance["common_images"] and report.images == {"one": 120, "other": 120}
    assert any(note.startswith("one: left out 80 images") for note in report.notes)
    with pytest.raises(CapLensError, match="No image has a caption by all of one, other"):
        Audit(DATASET, {"one": models["one"][:80], "other": models["other"]}, common_images=True)


def test_hallucination_is_withheld_where_the_word_lists_know_no_object():
    captions = {"unlisted": "a castle on the hill", "listed": "a dog on the hill"}
    dataset = dataset_of([("", ["a tree on a hill", "a tall tree"], [])] * 40, annotated=False)
    audit = Audit(dataset, {model: dict.fromkeys(dataset.images.index, text) for model, text in captions.items()})
    report = audit.report()
    assert "No object of the word lists" in report.withheld("unlisted")["chair_s"]
    assert "chair_s" not in audit.caption_scores("unlisted")
    assert "chair_s" not in set(report.comparisons["metric"])
    assert report.scores.query("metric == 'chair_s'").set_index("model")["value"].to_dict() == {"listed": 1}


def test_what_length_makes_meaningless_is_withheld_for_paragraphs():
    short = captioner(0, images=range(60))
    long = short + ". One tree is on the left, and the sky above the whole scene is as clear as it could be."
    audit = Audit(DATASET, {"long": long, "short": short})
    report = audit.report()
    withheld = set(report.provenance["models"]["long"]["withheld"])
    assert {"bleu4", "rouge_l", "cider_d", "quantifier_accuracy"} <= withheld and "chair_s" not in withheld
    assert not withheld & {*report.scores.query("model == 'long'")["metric"], *report.comparisons["metric"]}
    assert not withheld & set(audit.caption_scores("long")) and audit.per_image("long")["cider_d"].isna().all()
    assert set(report.word_accuracy.query("model == 'long'")["family"]) == {"object", "gender"}
    assert set(report.concept_accuracy.query("model == 'long'")["family"]) == {"gender"}
    assert set(report.cooccurrence.query("source == 'long'").dropna(subset="reference_share")["family"]) == {"gender"}
    assert not report.provenance["models"]["short"]["withheld"]
    with pytest.raises(CapLensError, match="CIDEr-D is withheld for long"):
        audit.images(model="short", other="long", better="cider_d")
    assert score_captions([long["0"], "x" * 9 + long["1"]], [[long["0"]], [long["1"]]])["bleu4"] > 0.9


def test_word_lists_judge_english_captions_only():
    english = captioner(0, images=range(40))
    german = pd.Series("Ein Mann spielt mit einem Ball.", english.index)
    audit = Audit(DATASET, {"german": german, "mixed": english.mask(np.arange(40) < 10, german), "rest": english[10:]})
    report = audit.report()
    assert set(scores_of(audit, "german").index) == {
        *("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider_d", "caption_length", "no_caption")
    }
    for table in (report.word_accuracy, report.gender_error, report.concept_accuracy, report.findings):
        assert "german" not in set(table["model"])
    assert audit.images(model="german", mistake="any") == audit.marks(german["0"], "0") == []
    assert scores_of(audit, "mixed").at["chair_s", "value"] == scores_of(audit, "rest").at["chair_s", "value"]
    assert {"withheld", "other language"} <= {note.kind for note in report.notes}


def test_a_model_that_names_nothing_has_no_score_that_rests_on_what_it_names():
    whole = captioner(0)
    mute = whole.mask(np.arange(IMAGES) >= 3, "a photo")
    audit = Audit(DATASET, {"mute": mute.str.replace(r"(man) .*", r"\1", regex=True), "whole": whole})
    scores, report = scores_of(audit, "mute"), audit.report()
    assert scores.at["gender_ratio", "n"] in (0, 3)
    lacking = ["chair_i", "gender_ratio", "amplification_gender_to_object"]
    assert not scores.loc[lacking, "enough"].any()
    assert "too few objects named" in as_text(report, audit, 200).split("CHAIRi")[1].splitlines()[0]
    rows = report.comparisons.set_index("metric").loc[lacking]
    assert rows[["verdict", "ahead", "cautious"]].to_numpy().tolist() == [[Verdict.TOO_FEW, "", ""]] * 3
