"""One resolved config, from Hydra's groups, a protocol's own settings and the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.shipped import shipped
from eva.design.overrides import Choice

GROUPS = ("robot", "policy", "strategy", "transport")


class _UsersFolderFirst(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if (folder := Path("conf").resolve()).is_dir():
            search_path.prepend("user", f"file://{folder}")


class Composer:
    """Later sources win: a group's file, then the protocol, then the command line."""

    def __init__(self) -> None:
        self.loader = GlobalHydra.instance().config_loader()
        self._composed: dict[tuple[str, ...], tuple[dict[str, Any], dict[str, str]]] = {}

    def options(self, group: str) -> list[str]:
        return [name for name in self.loader.get_group_options(group) if not name.startswith("_")]

    def base(
        self, picked: Sequence[Choice], preset: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """The config before the command line's keys, and the option of each group.

        In `preset`, a group holds an option's name, or settings with the name under `option`.
        """
        chosen = {choice.key: choice.label for choice in picked if is_group(choice.key)}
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

    def _compose(self, chosen: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
        overrides = tuple(f"{group}='{option}'" for group, option in sorted(chosen.items()))
        if overrides not in self._composed:
            for group, option in chosen.items():
                if option not in (valid := self.options(group)):
                    raise InputError(f"{group}={option} is no option. {choices(option, valid)}")
            with _explained():
                config = compose("eva", list(overrides), return_hydra_config=True)
            values: Any = OmegaConf.to_container(config)
            options = values.pop("hydra")["runtime"]["choices"]
            self._composed[overrides] = values, {group: options[group] for group in GROUPS}
        return self._composed[overrides]


@contextmanager
def composer() -> Iterator[Composer]:
    Plugins.instance().register(_UsersFolderFirst)
    with initialize_config_dir(str(shipped("conf")), version_base=None):
        yield Composer()


def is_group(key: str) -> bool:
    return key in GROUPS or "/" in key


def assign(config: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key, merging a map into a map. The models refuse keys that are wrong."""
    *parents, last = key.split(".")
    for part in parents:
        if config.get(part) is None:
            config[part] = {}
        if not isinstance(config := config[part], dict):
            raise InputError(f"{key} cannot be set, as {part} has no keys. Set {part} itself.")
    _merge(config, last, value)


def holds(config: Any, key: str) -> bool:
    for part in key.split("."):
        if not isinstance(config, dict) or part not in config:
            return False
        config = config[part]
    return True


def literal(value: Any) -> Any:
    """The same value, safe from interpolation."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return value.replace("${", "\\${") if isinstance(value, str) else value


def resolve(config: dict[str, Any]) -> dict[str, Any]:
    """Fill in interpolations, and refuse a key that still has to be given."""
    if "${" not in (text := repr(config)) and "???" not in text:
        return config  # OmegaConf takes a tenth of a second over a robot's chain
    with _explained():
        nodes = DictConfig(config)
        if missing := sorted(OmegaConf.missing_keys(nodes)):
            wanted = " ".join(f"{key}=..." for key in missing)
            raise InputError(f"A value has no default and must be given. Add {wanted}")
        resolved: Any = OmegaConf.to_container(nodes, resolve=True)
    return dict(resolved)


def _merge(config: dict[str, Any], key: str, value: Any) -> None:
    if isinstance(value, dict) and isinstance(config.get(key), dict):
        for inner, item in value.items():
            _merge(config[key], inner, item)
    else:
        config[key] = deepcopy(value)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
        reason = " ".join(str(error).split("\n\n")[0].split())
        raise InputError(f"The config cannot be composed: {reason}") from None
