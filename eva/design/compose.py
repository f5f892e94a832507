"""One resolved config, from Hydra's groups, a protocol's own settings and the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.shipped import shipped
from eva.design.hydra_loader import make_loader
from eva.design.overrides import Choice

GROUPS = ("robot", "policy", "strategy", "transport", "judge", "reset")
# eva's own options of these change no other group, so a grid of them is composed only once.
_SELF_CONTAINED = {"robot", "policy", "strategy"}

type Composed = tuple[dict[str, Any], dict[str, str]]  # a config, and each group's option


class _Kept(NamedTuple):
    sought: list[str]  # the files that Hydra looked for in the user's folders
    contents: list[bytes | None]  # of each, in each folder
    composed: Composed


_KEPT: dict[tuple[Path, int, str | None, tuple[str, ...]], _Kept] = {}


class Composer:
    """Later sources win: a group's file, then the protocol, then the command line.

    It has a loader of its own, since Hydra's compose API refuses to run inside `@hydra.main`.
    """

    def __init__(self, folder: Path | None = None, name: str = "eva") -> None:
        if folder and not folder.is_dir():
            raise InputError(f"--config-dir {folder} is no folder.")
        self.files: set[Path] = set()  # the user's own that have been read
        self._name = name
        users = [path.resolve() for path in (folder, Path("conf")) if path and path.is_dir()]
        users = [path for path in users if path != shipped("conf")]
        self._users, self._sought = users, set[str]()
        self._loaded: dict[tuple[str | None, tuple[str, ...]], Composed] = {}
        self.loader = make_loader(users, shipped("conf"), self.files.add, self._sought.add)

    def options(self, group: str) -> list[str]:
        names = self.loader.repository.get_group_options(group)  # the loader would copy itself
        return [name for name in names if not name.startswith("_")]

    def is_group(self, key: str) -> bool:
        """One of eva's, or one that the user's folder adds, such as `experiment`."""
        return key in GROUPS or "/" in key or ("." not in key and bool(self.options(key)))

    def base(self, picked: Sequence[Choice], preset: Mapping[str, Any]) -> Composed:
        """The config before the command line's keys.

        In `preset`, a group holds an option's name, or settings with the name under `option`.
        """
        chosen = {choice.key: choice.label for choice in picked if choice.group}
        preset = {key: value for key, value in preset.items() if key.split(".")[0] not in chosen}
        whole = {}
        for group in GROUPS:
            if isinstance(section := preset.get(group), str):
                chosen[group] = preset.pop(group)
            elif isinstance(section, dict):
                preset[group] = {key: value for key, value in section.items() if key != "option"}
                if "_target_" in section or {"name", "units", "groups"} <= section.keys():
                    whole[group] = str(section.get("option", "custom"))
                elif "option" in section:
                    chosen[group] = str(section["option"])
        config, options = deepcopy(self._compose(chosen))
        config |= {group: {} for group in whole}
        for key, value in preset.items():
            assign(config, key, literal(value))
        return config, options | whole

    def option(self, group: str, name: str) -> dict[str, Any]:
        """One option's settings, not yet resolved."""
        self._refuse_unknown(group, name)
        with _explained():
            file = self.loader.repository.load_config(f"{group}/{name}")
        plain: Any = OmegaConf.to_container(file.config) if file else None
        if file and not file.defaults_list and not file.header["package"]:
            return dict(plain)  # composing would take a tenth of a second
        settings: dict[str, Any] = self._load(None, (f"+{group}='{name}'",))[0][group]
        return deepcopy(settings)

    def _compose(self, chosen: Mapping[str, str]) -> Composed:
        for group, option in chosen.items():
            self._refuse_unknown(group, option)
        if not self._users and self._name == "eva" and (apart := chosen.keys() & _SELF_CONTAINED):
            values, options = self._compose({k: v for k, v in chosen.items() if k not in apart})
            swapped = {g: self.option(g, chosen[g]) for g in apart if chosen[g] != options.get(g)}
            picked = options | dict(chosen)
            return values | swapped, {group: picked[group] for group in GROUPS if group in picked}
        overrides = tuple(
            f"{'' if group in GROUPS or '/' in group else '+'}{group}='{option}'"
            for group, option in sorted(chosen.items())
        )
        values, options = self._load(self._name, overrides)
        if "campaign" not in values or "policy" not in options:
            raise InputError(f"{self._name}.yaml must start with `defaults: [eva, _self_]`.")
        return values, options

    def _load(self, name: str | None, overrides: tuple[str, ...]) -> Composed:
        if (name, overrides) not in self._loaded:
            self._loaded[name, overrides] = self._kept_or_composed(name, overrides)
        return self._loaded[name, overrides]

    def _kept_or_composed(self, name: str | None, overrides: tuple[str, ...]) -> Composed:
        """This takes a third of a second, so it is kept until a file of the user's changes."""
        key = shipped("conf"), len(self._users), name, overrides
        with _explained():
            if (kept := _KEPT.get(key)) and kept.contents == self._contents(kept.sought):
                self.files.update(path for path in self._paths(kept.sought) if path.is_file())
                return kept.composed
            self._sought.clear()
            config = self.loader.load_configuration(name, [*overrides], RunMode.RUN, False)
            values: Any = OmegaConf.to_container(config)
            hydra, sought = values.pop("hydra"), sorted(self._sought)
            options = hydra["runtime"]["choices"]
            composed = values, {group: options[group] for group in GROUPS if options.get(group)}
            contents = self._contents(sought)
            # Either of these can bring in what no file here shows.
            if not (hydra["searchpath"] or any(b"oc.env" in text for text in contents if text)):
                _KEPT[key] = _Kept(sought, contents, composed)
        return composed

    def _paths(self, names: Sequence[str]) -> list[Path]:
        return [folder / name for folder in self._users for name in names]

    def _contents(self, names: Sequence[str]) -> list[bytes | None]:
        return [path.read_bytes() if path.is_file() else None for path in self._paths(names)]

    def _refuse_unknown(self, group: str, option: str) -> None:
        if option not in (valid := self.options(group)):
            raise InputError(f"{group}={option} is no option. {choices(option, valid)}")


def assign(config: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key, merging a map into a map. The models refuse keys that are wrong."""
    top, dot, _ = key.partition(".")
    if dot and not isinstance(config.get(top), dict | None):
        raise InputError(f"{key} cannot be set, as {top} has no keys. Set {top} itself.")
    with _explained():
        section = OmegaConf.create({top: config.get(top)})  # the whole would take far longer
        OmegaConf.update(section, key, value)
    values: Any = OmegaConf.to_container(section)
    config[top] = values[top]


def holds(config: Any, key: str) -> bool:
    for part in key.split("."):
        if not isinstance(config, dict) or part not in config:
            return False
        config = config[part]
    return True


def remove(config: dict[str, Any], key: str) -> None:
    """Take a key out, so that its default applies."""
    if not holds(config, key):
        raise InputError(f"~{key} removes nothing: it is at its default already, or is no key.")
    *parents, last = key.split(".")
    for part in parents:
        config = config[part]
    del config[last]


def literal(value: Any) -> Any:
    """The same value, safe from interpolation."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return value.replace("${", "\\${") if isinstance(value, str) else value


def resolve(config: dict[str, Any], *sections: str) -> dict[str, Any]:
    """Some top-level keys, with interpolations filled in. Refuses one that has yet to be given."""
    found = {key: config[key] for key in sections if key in config}
    if "${" not in (text := repr(found)) and "???" not in text:
        return found  # OmegaConf takes a tenth of a second over a robot's chain
    with _explained():
        whole = DictConfig(config if "${" in text else found)
        nodes = {key: whole[key] for key in found}
        maps = {key: node for key, node in nodes.items() if OmegaConf.is_config(node)}
        missing = (key for node in maps.values() for key in OmegaConf.missing_keys(node))
        if wanted := " ".join(f"{key}=..." for key in sorted(missing)):
            raise InputError(f"A value has no default and must be given. Add {wanted}")
        return nodes | {key: OmegaConf.to_container(maps[key], resolve=True) for key in maps}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError("A config includes itself. Check the `defaults` of your files.") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
        reason = " ".join(str(error).split("\n\n")[0].split())
        raise InputError(f"The config cannot be composed: {reason}") from None
