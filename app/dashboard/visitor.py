"""Tells one browser from another, for what should outlive a reload and yet stay out of a link that is shared."""

import secrets

import streamlit as st

COOKIE = "caplens-visitor"


def visitor() -> str:
    """Return this browser's random name. It gives no access: the server's guard does that."""
    return st.context.cookies.get(COOKIE) or _new_name()


def naming_script() -> str:
    """Return the script that gives a browser its name, unless it has one. The shell runs it."""
    cookie = f"{COOKIE}={_new_name()}; path=/; samesite=lax"
    return f"if (!document.cookie.includes('{COOKIE}=')) document.cookie = '{cookie}'"


def _new_name() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(16))
