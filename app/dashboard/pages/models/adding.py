"""The form that adds a model. Its fields are drawn from the provider's settings, so it names no provider."""

from typing import Any

import streamlit as st

from app.dashboard.widgets.choices import UNLABELLED, choose_one
from app.dashboard.widgets.forms import Form
from app.dashboard.widgets.text import plain
from app.models.provider import IN_SIGHT, Provider
from app.models.registry import PROMPT
from app.workflows.models import add_from_page, page_providers
from app.workspace.workspace import MAX_NAME, Outcome, Workspace

Schema = dict[str, Any]  # One setting's JSON Schema.


def model_form(workspace: Workspace) -> None:
    kinds = {kind.title: kind for kind in page_providers()}
    kind = kinds[choose_one("Kind of model", kinds, "provider", **UNLABELLED)]
    form = Form(f"add-model-{kind.prefix}")
    settings = _offered_settings(kind)
    in_sight = [setting for setting, schema in settings.items() if setting == PROMPT or schema.get(IN_SIGHT)]
    folded = [setting for setting in settings if setting not in in_sight]

    def add() -> list[Outcome]:
        given = {setting: value for setting, value in entered.items() if value not in (None, "")}
        return [add_from_page(workspace, name, kind.prefix, source, given)]

    with st.form(form.name, border=False):
        with st.container(gap="xxsmall"):
            source = st.text_input("Model", key=form.key("source"))
            st.caption(plain(kind.source_help))
        entered = {setting: _field(form, setting, settings[setting]) for setting in in_sight}
        name = st.text_input(
            "Name (optional)",
            key=form.key("name"),
            max_chars=MAX_NAME,
            placeholder="The model's own",
            help="Under another name, you can add the same model with another prompt.",
        )
        if folded:
            with st.expander("More settings", type="compact"):
                for number, setting in enumerate(folded):
                    if number % 2 == 0:
                        row = st.columns(2)
                    with row[number % 2]:
                        entered[setting] = _field(form, setting, settings[setting])
        form.submit("Add model", kind.prefix, add)
    form.show_outcome()  # Under the button, since the top of an unfolded form is out of sight.
    st.caption("A Python class of your own is added from a terminal:")
    st.code("caplens model add NAME python:FILE.py:Class", language=None, wrap_lines=True)


def _offered_settings(kind: type[Provider]) -> dict[str, Schema]:
    schemas = kind.settings_type.model_json_schema()["properties"]
    return {setting: schemas[setting] for setting, field in kind.settings_type.model_fields.items() if field.title}


def _field(form: Form, setting: str, schema: Schema) -> Any:
    """Draw a setting's field. An empty one means the default. Numbers are typed as text, for the provider to check."""
    label, default = plain(schema["title"]), schema.get("default")
    style: dict[str, Any] = {
        "key": form.key(f"setting-{setting}"),
        "help": plain(schema.get("description", "")) or None,
        "placeholder": next(iter(schema.get("examples", ["Default"])))
        if default in (None, "")
        else _option_label(default),
    }
    if options := _options(schema):
        return st.selectbox(label, options, None, _option_label, **style)
    if setting == PROMPT:
        return st.text_area(label, height=68, **style).strip()
    with st.container(gap="xxsmall"):
        explanation = style.pop("help") if schema.get(IN_SIGHT) else None
        typed = st.text_input(label, autocomplete="off", **style)
        if explanation:
            st.caption(explanation)
    return typed.strip()


def _options(schema: Schema) -> list[Any]:
    """List a setting's values, if it has only a few."""
    options: list[Any] = []
    for alternative in schema.get("anyOf", [schema]):
        options += [True, False] if alternative.get("type") == "boolean" else alternative.get("enum", [])
    return options


def _option_label(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return str(value)
