"""The papers' spelling of their models' names, for people to read. Options, addresses and data keep the typed ones."""

import re
from collections.abc import Collection, Iterable

_SPELLINGS = {"ud": "UD", "aoa": "AoA", "bd": "BD", "fd": "FD", "dic": "DIC", "s": "S", "cc": "CC"}
_SPELLINGS |= {"cor": "Cor", "ex": "Ex"}
_NAME = re.compile(r"(?<![\w./=“'\"-])(?:ud|aoa)(?:-(?:bd|fd|dic)(?:-(?:s|cc|cor|ex))?)?(?![\w/=”-]|\.\w)")


def shown_name(model: str) -> str:
    """Spell one of the papers' models as they do. Any other name stays as it is.

    >>> shown_name("aoa-dic"), shown_name("ud-fd-cor"), shown_name("ud-dic-seed1"), shown_name("my ud")
    ('AoA-DIC', 'UD-FD/Cor', 'ud-dic-seed1', 'my ud')
    """
    return with_shown_names(model) if _NAME.fullmatch(model) else model


def shown_names(models: Iterable[str]) -> dict[str, str]:
    """Spell each of several models. One keeps its typed name if its spelling is another's name.

    >>> shown_names(["ud", "ud-dic", "UD-DIC"])
    {'ud': 'UD', 'ud-dic': 'ud-dic', 'UD-DIC': 'UD-DIC'}
    """
    spellings = {model: shown_name(model) for model in models}
    return {model: model if spelling in spellings else spelling for model, spelling in spellings.items()}


def with_shown_names(sentence: str, models: Collection[str] = ()) -> str:
    """Spell the papers' models as they do in a sentence of our own. A quoted word or a path is not a model.

    >>> with_shown_names("ud-dic says “ud” more than ud, in runs/ud.")
    'UD-DIC says “ud” more than UD, in runs/ud.'

    A name stays as typed if its spelling is the name of another of the `models`.

    >>> with_shown_names("ud beats ud-dic and UD-DIC.", ["ud", "ud-dic", "UD-DIC"])
    'UD beats ud-dic and UD-DIC.'
    """
    return _NAME.sub(lambda name: name[0] if _spelled(name) in models else _spelled(name), sentence)


def _spelled(name: re.Match[str]) -> str:
    parts = [_SPELLINGS[part] for part in name[0].split("-")]
    return "/".join(["-".join(parts[:2]), *parts[2:]])
