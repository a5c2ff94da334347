from types import SimpleNamespace

from streamlit.proto.Common_pb2 import FileURLs
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.uploaded_file_manager import UploadedFile, UploadedFileRec

from analysis.audit import audit
from analysis.charts.palette import COLOURS
from app.dashboard.widgets import choices, uploaders
from tests.analysis.charts.planted import ODD, add_planted, planted
from tests.app.dashboard.test_report_pages import html, labelled, visit


def add_partial(workspace):
    add_planted(workspace)
    workspace.put_results("planted", "partial", planted()[1]["biased"][:10], "partial.json")


def test_other_models_are_counted_again_only_if_their_images_differ(workspace, monkeypatch):
    add_partial(workspace)
    counted, count = [], audit.parse_captions

    def counting(dataset, captions, *arguments, **options):
        counted.append(list(captions))
        return count(dataset, captions, *arguments, **options)

    monkeypatch.setattr(audit, "parse_captions", counting)
    page = visit("overview", {"dataset": "planted"})
    assert "partial" in html(page)
    assert "partial" not in html(labelled(page.multiselect, "Models").set_value(["biased"]).run())
    assert "10 images" in html(labelled(page.multiselect, "Models").set_value(["partial"]).run())
    assert counted == [["biased", ODD, "partial"], ["partial"]]


def test_browse_can_search_the_references_of_uncaptioned_images(workspace):
    add_partial(workspace)
    page = visit("browse", {"dataset": "planted", "models": ["partial"], "model": "References", "concept": "horse"})
    assert len(page.session_state["browsed"].image_ids) == 10
    assert len(page.toggle[0].set_value(True).run().session_state["browsed"].image_ids) == 24


def test_models_with_captions_come_first_and_get_the_first_colours(workspace):
    add_planted(workspace)
    for number in range(9):
        workspace.put_results("planted", f"run-{number}", planted()[1]["biased"], "results.json")
    page = visit("browse", {"dataset": "planted"})
    assert labelled(page.multiselect, "Models").proto.placeholder.startswith("The first 10 of ")
    assert "run-7" in html(page) and "run-8" not in html(page)
    assert any("1 more model" in note.value for note in page.caption)
    assert f'{COLOURS[0]}" aria-hidden="true">●</span> <b>biased' in html(page)


def test_compare_names_the_models_that_are_too_many_to_show(workspace):
    add_planted(workspace)
    workspace.put_results("planted", "third", planted()[1]["biased"], "results.json")
    notes = [note.value for note in visit("compare", {"dataset": "planted"}).caption]
    assert any("Not shown" in note and "AoA" in note for note in notes)
    assert not any(
        "Not shown" in note.value for note in visit("compare", {"dataset": "planted", "models": "ud"}).caption
    )


def test_a_released_upload_leaves_the_server_s_memory(monkeypatch):
    manager, files = MemoryUploadedFileManager("/upload"), [UploadedFileRec(name, name, "", b"x") for name in "ab"]
    for file in files:
        manager.add_file("visitor", file)
    context = SimpleNamespace(uploaded_file_mgr=manager, session_id="visitor")
    monkeypatch.setattr(uploaders, "get_script_run_ctx", lambda: context)
    uploaders.release(UploadedFile(files[0], FileURLs()))
    assert manager.get_files("visitor", ["a", "b"]) == files[1:]


def test_a_selection_that_the_browser_sends_again_is_reported_once(monkeypatch):
    state, shapes = {}, []
    monkeypatch.setattr(choices.st, "session_state", state)
    for shape in "first", "second":
        chart = choices.selection("picture", "lasso", shapes.append)
        assert chart["key"] not in state
        state[chart["key"]] = SimpleNamespace(selection={"lasso": [shape]})
        chart["on_select"]()
        chart["on_select"]()
    assert shapes == ["first", "second"]
