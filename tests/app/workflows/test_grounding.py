import json
import shutil
import string
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from analysis import Audit, CapLensError, Report, audit_files
from analysis.audit.marks import NOT_FOUND
from analysis.base.progress import silent
from analysis.charts import cooccurrence, tails
from analysis.charts.view import View
from analysis.data.samples import sample_dataset
from analysis.export.report import sections_of
from app import check_pictures
from app.models import matching
from app.workflows.audits import audit_of, chosen_results
from app.workflows.data import importing
from app.workflows.grounding import grounding_job, pictures_like
from app.workspace.groundings import read_grounding
from app.workspace.library import open_word_lists
from tests import toy_detector
from tests.app.workflows.own_photos import write_own_photos

STORED = Path(__file__).parents[1] / "workspace/stored/grounding-v1.zip"


@pytest.fixture
def own(tmp_path, workspace, toy_eraser):
    return write_own_photos(tmp_path)


@pytest.fixture
def added(own, workspace):
    importing.add_dataset(workspace.secured(), own / "photos")
    importing.add_results(workspace, "photos", {"good": own / "good.json"})
    return workspace


def stored_audit(workspace):
    return audit_of(workspace, workspace.dataset("photos"), chosen_results(workspace, "photos", ()))


def not_found(audit, model, image_id):
    caption = audit.caption(model, image_id)
    return [caption[mark.start : mark.end] for mark in audit.marks(caption, image_id) if mark.kind == NOT_FOUND]


def test_a_bare_folder_is_scored_marked_and_searched(own):
    audit = check_pictures(audit_files([own / "good.json", own / "mine.json"], pictures=own / "photos"))
    scores = audit.scores().set_index(["model", "metric"])["value"]
    assert (scores["good", "unsupported_s"], scores["mine", "unsupported_s"]) == (0, pytest.approx(1 / 3))
    assert scores["good", "image_match"] > scores["mine", "image_match"]
    assert (scores["good", "detected_recall"], scores["mine", "unsupported_i"]) == (1, pytest.approx(1 / 6))
    assert not {"cider_d", "chair_s", "gender_error"} & set(scores["good"].index)
    assert (not_found(audit, "mine", "1"), not_found(audit, "good", "1")) == (["cat"], [])
    flagged = audit.images(model="mine", mistake="picture")
    assert len(flagged) == 20
    assert audit.images(model="mine", thing="cat") == audit.images(mistake="any") == flagged
    assert set(audit.images(model="mine", worst="image_match")[:20]) == set(flagged)


def test_empty_captions_lower_the_match_and_the_recall_and_nothing_speaks_of_references(own):
    good = json.loads((own / "good.json").read_text())
    (own / "half.json").write_text(json.dumps(good | dict.fromkeys(list(good)[::2], "")))
    report = check_pictures(audit_files(own / "half.json", pictures=own / "photos")).report(external=["lic"])
    whole = check_pictures(audit_files(own / "good.json", pictures=own / "photos")).scores().set_index("metric")
    half = report.scores.set_index("metric")
    assert half.loc[["image_match", "unsupported_s"], "n"].tolist() == [60, 30]
    assert half.at["image_match", "value"] < 0.7 * whole.at["image_match", "value"]
    assert half.at["detected_recall", "value"] == 0.5
    assert "lic" not in report.metrics
    assert report.gender_error.empty


def test_detected_objects_stand_in_and_say_so(own):
    says_man = {
        name: text.replace("person with a", "man by the")
        for name, text in json.loads((own / "good.json").read_text()).items()
    }
    captions = {name: "a woman outside" if "kite" in text else text for name, text in says_man.items()}
    audit = check_pictures(Audit(audit_files(own / "good.json", pictures=own / "photos").dataset, {"m": captions}))
    view = View.of(Report.from_bytes(audit.report().to_bytes()))
    by_object = tails.gender_by_object(view)
    shares = by_object.data.set_index("term")["share"]
    assert (shares["kite"], shares["dog"]) == (100, 0)  # No caption names the kite.
    heatmap = cooccurrence.cooccurrence_chart(view, "gender", "m")
    assert "detected object" in by_object.title
    assert heatmap.title.startswith("Detected objects")
    with_word, every = heatmap.evidence({"object": "kite", "word": "female"}).values()
    assert audit.images(**with_word) == audit.images(**every) == audit.images(word="woman")
    assert "Co-occurrence" in sections_of(view)


def test_the_command_gates_on_pictures_and_groups(own, caplens):
    files = own / "good.json", own / "mine.json", "--pictures", own / "photos", "--groups", own / "labels.csv"
    done = caplens("audit", *files, "--json", "--require", "unsupported_s<=0.2", "--require", "image_match>=good")
    document = json.loads(done.stdout)
    assert done.returncode == 3
    assert [(row["model"], row["passed"]) for row in document["requirements"]] == [
        ("good", True),
        ("mine", False),
        ("mine", False),
    ]
    assert "mine fails unsupported_s<=0.2: it has 0.3333 (95% interval" in done.stderr
    groups = pd.DataFrame(document["groups"]).set_index(["model", "metric", "group"])
    assert groups.loc[("mine", "unsupported_s", "dark"), ["value", "n"]].tolist() == [pytest.approx(2 / 3), 30]
    gaps = pd.DataFrame(document["gaps"])
    assert set(gaps.loc[gaps["significant"], "model"]) == {"mine"}
    assert {"model", "column", "metric", "group", "other", "difference", "low", "high", "significant"} <= set(gaps)


def test_the_job_adds_a_later_model_and_encodes_no_text_twice(added, own, monkeypatch):
    encoded, encode = [], toy_detector.ToyTexts.__call__
    monkeypatch.setattr(matching, "text_encoder", lambda device, progress=None: Counting())

    class Counting(toy_detector.ToyTexts):
        def __call__(self, texts):
            encoded.extend(texts)
            return encode(self, texts)

    job = grounding_job(added, "photos", None, None, None)
    assert job.run(silent) == ["Checked 60 distinct captions against 60 pictures."]
    importing.add_results(added, "photos", {"mine": own / "mine.json"})
    assert len(stored_audit(added).checkable(unchecked=True)) == 20
    before = len(encoded)
    job.run(silent)
    assert sorted(encoded[before:]) == ["a person with a cat", "cat"]
    assert len(stored_audit(added).images(mistake="picture")) == 20
    ranked = pictures_like(added, added.grounding(added.key("photos")), "kite", None)
    kites = stored_audit(added).images(concept="kite")
    assert set(ranked[: len(kites)]) == set(kites)


def test_a_stored_check_looks_for_the_objects_of_the_users_word_lists(added, tmp_path):
    (own_lists := tmp_path / "synonyms.txt").write_text("glider, kite\nperson, man, woman\n")
    grounding_job(added, "photos", None, None, None, own_lists).run(silent)
    grounding = added.grounding(added.key("photos"))
    assert "glider" in set(grounding.things["thing"]) and grounding.was_made_with(open_word_lists(own_lists))
    assert "checked with other lists" in [note.kind for note in stored_audit(added).notes]


def test_a_model_is_not_scored_on_the_captions_that_it_shares_with_a_checked_one(added, own):
    grounding_job(added, "photos", None, None, None).run(silent)
    importing.add_results(added, "photos", {"mine": own / "mine.json"})
    report = stored_audit(added).report()
    assert "have not been checked" in report.withheld("mine")["unsupported_s"]
    assert not report.withheld("good")


def test_an_unreadable_picture_is_left_out_with_a_note(own):
    (own / "photos/3.png").write_bytes(b"not a picture")
    audit = check_pictures(audit_files(own / "good.json", pictures=own / "photos"))
    assert audit.scores().set_index("metric").loc["image_match", "n"] == 59
    [note] = [note for note in audit.notes if note.kind == "unreadable pictures"]
    assert "3.png" in note
    assert any("leave out 1 caption" in each for each in audit.report().notes)
    assert "3.png" not in note.redacted()


def test_a_stored_check_opens_and_a_newer_or_damaged_one_is_handled(tmp_path):
    stored = read_grounding(STORED)
    assert list(stored.not_found("1", "a person with a cat")) == [("cat", 16, 19)]
    assert stored.embeddings.shape == (6, 768)
    with zipfile.ZipFile(newer := tmp_path / "newer.zip", "w") as archive:
        archive.writestr("about.json", '{"version": 99}')
    with pytest.raises(CapLensError, match="format version 99"):
        read_grounding(newer)
    (damaged := tmp_path / "damaged.zip").write_bytes(STORED.read_bytes()[:300])
    assert read_grounding(damaged) is None


def test_the_real_networks_tell_a_right_caption_from_a_wrong_one(backbones, workspace):
    filler = "The light is soft and even, and the colours are warm, with shades of brown and cream throughout. " * 4
    captions = {
        "right": "A close-up of a tabby cat.",
        "wrong": "Two men play a violin on the beach.",
        "ends right": filler + "It is a tabby cat with green eyes.",
        "ends wrong": filler + "It is a red bus on a busy road.",
    }
    samples = sample_dataset()
    [cat] = samples.images.index[samples.images["file_name"] == "chelsea.png"]
    bare = replace(samples.subset([cat]), references=samples.references[:0])
    audit = check_pictures(Audit(bare, {model: {cat: text} for model, text in captions.items()}))
    match = {model: audit.caption_scores(model).at[cat, "image_match"] for model in captions}
    assert match["right"] > match["wrong"] + 0.05
    assert match["ends right"] > match["ends wrong"] + 0.01  # Both endings lie past SigLIP's 64 tokens.
    assert not_found(audit, "right", cat) == []
    assert not_found(audit, "wrong", cat) == ["men", "violin", "beach"]


def write_tiny_clip(folder, seed):
    import torch
    import transformers

    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    vocabulary = {token: number for number, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = small | {"vocab_size": 54, "max_position_embeddings": 12, "bos_token_id": 52, "eos_token_id": 53}
    config = transformers.CLIPConfig(text_config=text, vision_config=small | {"image_size": 16, "patch_size": 8})
    torch.manual_seed(seed)
    network = transformers.CLIPModel(config).eval()
    pictures = transformers.CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size={"height": 16, "width": 16})
    processor = transformers.CLIPProcessor(pictures, transformers.CLIPTokenizer(vocab=vocabulary, merges=[]))
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return network, processor


def test_a_named_clip_gives_its_own_cosine_and_new_weights_give_a_new_one(own):
    dataset = audit_files(own / "good.json", pictures=own / "photos").dataset
    audit = Audit(dataset, {"m": {"0": "a dog"}})
    for seed in (0, 1):
        shutil.rmtree(own / "clip", ignore_errors=True)
        network, processor = write_tiny_clip(own / "clip", seed)
        output = network(**processor(text=["a dog"], images=[dataset.picture("0").image], return_tensors="pt"))
        checked = check_pictures(audit, match_model=str(own / "clip"))
        expected = float((output.image_embeds @ output.text_embeds.T).detach())
        assert checked.caption_scores("m").at["0", "image_match"] == pytest.approx(expected, abs=0.02)
    assert checked.report().provenance["match_network"] == str((own / "clip").resolve())
    (own / "clip/config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(CapLensError, match="does not match pictures with texts"):
        check_pictures(audit, match_model=str(own / "clip"))


def test_a_bike_is_found_where_a_motorcycle_is(own, monkeypatch):
    look = matching.Checker.look
    monkeypatch.setattr(
        matching.Checker, "look", lambda *given: [seen._replace(labels=("motorcycle",)) for seen in look(*given)]
    )
    (own / "riders.json").write_text(json.dumps({"0.png": "a person on a bike", "1.png": "a person on a bicycle"}))
    audit = check_pictures(audit_files(own / "riders.json", pictures=own / "photos"))
    assert audit.images(mistake="picture") == ["1"]
