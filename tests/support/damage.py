"""Replies in JSON, as another release, a gateway or a broken pipe might leave them."""

import json

_ODD_VALUES = (None, "", "NEW_WORD", -1, 1.5, True, [], [None], {}, {"new": 1})


def damaged(data, chance):
    """As text."""
    text = json.dumps(_changed(data, chance), indent=chance.choice([None, 4]))
    place = chance.randrange(len(text))
    others = [
        text[:place],
        text[place:],
        f"{text[:place]}\\{text[place:]}",
        f"[notice]\n{text}",
        "<html>",
        "",
    ]
    return chance.choice([text, text, chance.choice(others)])


def without_some(data, optional, chance):
    """With each of these keys left out now and then, wherever it stands."""
    if isinstance(data, dict):
        kept = (key for key in data if key not in optional or chance.random() > 0.2)
        return {key: without_some(data[key], optional, chance) for key in kept}
    return [without_some(each, optional, chance) for each in data] if isinstance(data, list) else data


def _changed(data, chance):
    if chance.random() < 0.05:
        return chance.choice(_ODD_VALUES)
    if isinstance(data, dict):
        return {key: _changed(value, chance) for key, value in data.items() if chance.random() > 0.05}
    return [_changed(each, chance) for each in data] if isinstance(data, list) else data
