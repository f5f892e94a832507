"""Tab completion of overrides, set up as Hydra's is."""

import os
import shlex
import sys
from collections.abc import Iterator

from eva.core.errors import InputError

_INSTALL = "complete -o nospace -o default -C {query} {program}"


def complete(request: str) -> None:
    """`install=SHELL` prints a line for `eval`, after which the shell sends `query`."""
    if request == "query":
        line = os.environ.get("COMP_LINE", "")[: int(os.environ.get("COMP_POINT", 0))]
        *earlier, word = line.split(" ")
        print("\n".join(_completions(earlier[1:], word)))
    elif request in ("install=bash", "install=zsh"):
        if request.endswith("zsh"):
            print("autoload -U bashcompinit && bashcompinit;")
        # The shell adds the words as arguments, which `--` keeps from being read as flags.
        query = shlex.quote(shlex.join([sys.argv[0], "-sc", "query", "--"]))
        print(_INSTALL.format(query=query, program="eva-campaign"))
    else:
        raise InputError(f"-sc {request} is unknown. Use -sc install=bash or -sc install=zsh.")


def _completions(earlier: list[str], word: str) -> Iterator[str]:
    from eva.design.compose import GROUPS, Composer
    from eva.design.locked import flatten
    from eva.design.protocol_file import known_protocols
    from eva.design.sweep import KEYS

    hydra = Composer()
    key, equals, value = word.lstrip("+").partition("=")
    if equals:  # the shell replaces only what follows the sign
        done, comma, last = value.rpartition(",")
        options = known_protocols() if key == "campaign" else hydra.options(key)
        yield from (f"{done}{comma}{name}" for name in options if name.startswith(last))
        return
    chosen = dict(text.split("=", 1) for text in earlier if "=" in text)
    keys = list(KEYS)
    if (group := key.partition(".")[0]) in GROUPS and "." in key:
        name = chosen.get(group, "").partition(",")[0] or hydra.base([], {})[1].get(group, "")
        if name in hydra.options(group):
            keys = [inner for inner, _ in flatten(hydra.option(group, name), f"{group}.")]
    yield from (f"{name}=" for name in keys if name.startswith(key))
