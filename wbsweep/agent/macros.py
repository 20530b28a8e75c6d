"""From a trial's parameters to its command line, its run name and W&B's parameter file."""

from __future__ import annotations

import json
import math
import re
from decimal import Decimal
from typing import Any, Callable, Iterable, Iterator, Mapping, Sequence

from .points import Params, flatten

DEFAULT_COMMAND = ("${env}", "${interpreter}", "${program}", "${args}")
ENVVAR = re.compile(r"\$\{envvar:([A-Za-z_][A-Za-z0-9_]*)\}")
RUN_NAME_FIELD = re.compile(r"\{([^{}:]+)(?::([^{}]*))?\}")
MAX_RUN_NAME = 128

_INSIDE_WORDS = re.compile(rf"{ENVVAR.pattern}|\$\{{output_dir\}}")
_HYDRA_BARE = re.compile(r"(?!(?:null|true|false|inf|nan)\Z)[a-z_/][a-z0-9_/.-]*", re.IGNORECASE | re.ASCII)


class MacroError(Exception):
    """A macro has no value."""


def _no_boolean_flags(params: Params) -> Iterator[str]:
    for name, value in params.items():
        if value is not False:
            yield f"--{name}" if value is True else f"--{name}={value}"


def _argparse_flags(params: Params) -> Iterator[str]:
    for name, value in flatten(params):
        if isinstance(value, list):
            yield f"--{name}"
            yield from map(_argparse_item, value)
        elif value is not None:
            yield from _no_boolean_flags({name: value})


def _argparse_item(value: Any) -> str:
    # argparse takes -0.00001 for a number, but -1e-05 for a flag.
    if isinstance(value, float) and -math.inf < value < 0:
        return format(Decimal(repr(value)), "f")
    return str(value)


def _hydra_value(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list):
        return "[" + ",".join(map(_hydra_value, value)) + "]"
    if isinstance(value, dict):  # its keys cannot be quoted, only escaped
        keys = (re.sub(r"([\\()\[\]{}:=, \t])", r"\\\1", key) for key in value)
        return "{" + ",".join(f"{key}:{_hydra_value(item)}" for key, item in zip(keys, value.values())) + "}"
    if isinstance(value, str) and not _HYDRA_BARE.fullmatch(value):
        # Inside quotes, a backslash escapes only in a run that ends at a quote.
        return "'" + re.sub(r"(\\+)(?='|\Z)", r"\1\1", value).replace("'", "\\'") + "'"
    return str(value)


ARGUMENT_MACROS: dict[str, Callable[[Params], Iterable[str]]] = {
    "${args}": lambda params: [f"--{name}={value}" for name, value in params.items()],
    "${args_no_hyphens}": lambda params: [f"{name}={value}" for name, value in params.items()],
    "${args_no_equals}": lambda params: [w for name in params for w in (f"--{name}", str(params[name]))],
    "${args_no_boolean_flags}": _no_boolean_flags,
    "${args_append_hydra}": lambda params: [f"+{name}={value}" for name, value in params.items()],
    "${args_override_hydra}": lambda params: [f"++{name}={value}" for name, value in params.items()],
    "${args_json}": lambda params: [json.dumps(params)],
    "${args_hydra}": lambda params: [f"{name}={_hydra_value(value)}" for name, value in flatten(params)],
    "${args_argparse}": _argparse_flags,
}


def expand_command(
    command: Sequence[str],
    params: Params,
    *,
    program: str,
    interpreter: str = "python",
    json_file: str,
    output_dir: str,
    environ: Mapping[str, str] | None,
) -> list[str]:
    """One pass, so nothing that a macro gives is expanded again. With no `environ`, variables stay."""
    whole_words = {
        "${env}": "/usr/bin/env",
        "${interpreter}": interpreter,
        "${program}": program,
        "./${program}": f"./{program}",
        "${args_json_file}": json_file,
    }
    words: list[str] = []
    for word in command:
        if word in ARGUMENT_MACROS:
            words += ARGUMENT_MACROS[word](params)
        elif word in whole_words:
            words.append(whole_words[word])
        else:
            words.append(_INSIDE_WORDS.sub(lambda m: _variable(m, environ) if m[1] else output_dir, word))
    return words


def expand_envvars(text: str, environ: Mapping[str, str] | None) -> str:
    return ENVVAR.sub(lambda match: _variable(match, environ), text)


def envvar_names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in ENVVAR.findall(text)}


def _variable(macro: re.Match[str], environ: Mapping[str, str] | None) -> str:
    if environ is None:
        return macro[0]
    if macro[1] not in environ:
        raise MacroError(f"{macro[0]} has no value: the variable {macro[1]} is not set.")
    return environ[macro[1]]


def named_values(params: Params, prefix: str = "") -> dict[str, Any]:
    """Every value under its dotted name: the mappings too, not only their leaves."""
    found = {}
    for name, value in params.items():
        found[prefix + name] = value
        if isinstance(value, dict):
            found.update(named_values(value, f"{prefix}{name}."))
    return found


def run_name(template: str | None, params: Params, swept: Sequence[str]) -> str:
    """`template` with its `{name}` and `{name:format}` filled in; by default `lr=0.01_bs=32`."""
    values = named_values(params)
    if template is None:
        name = "_".join(f"{name}={_short(values[name])}" for name in swept if name in values)
    else:
        name = RUN_NAME_FIELD.sub(lambda field: _short(values.get(field[1], ""), field[2]), template)
    return " ".join(name.split())[:MAX_RUN_NAME]


def _short(value: Any, spec: str | None = None) -> str:
    try:
        return format(value, spec or ("g" if isinstance(value, float) else ""))
    except (TypeError, ValueError):  # a format for numbers, and null among the values
        return str(value)


def params_as_yaml(params: Params) -> str:
    """The file that WANDB_SWEEP_PARAM_PATH names. W&B reads it as YAML 1.1, in the locale's encoding."""
    lines = (f"{_yaml(name)}: {{value: {_yaml(value)}}}\n" for name, value in params.items())
    return "wandb_version: 1\n" + "".join(lines)


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if isinstance(value, float):  # without a dot it would be text
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)).replace("inf", ".inf").replace("nan", ".nan")
    return re.sub(r"[^ -~]", lambda char: f"\\U{ord(char[0]):08x}", json.dumps(value, ensure_ascii=False))
