"""A config loader of eva's own. Only this file uses Hydra's private names, which its pin holds."""

from collections.abc import Callable, Sequence
from pathlib import Path

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult

from eva.core.errors import InputError
from eva.design.protocol_file import read_yaml


def make_loader(
    users: Sequence[Path], own: Path, read: Callable[[Path], None], sought: Callable[[str], None]
) -> ConfigLoaderImpl:
    """It searches the user's folders before eva's own, and tells what it seeks and reads there."""
    search = ConfigSearchPathImpl()
    search.append("hydra", "pkg://hydra.conf")
    for path in (*users, own):
        search.append("main", f"file://{path}")
    search.append("schema", "structured://")
    Plugins.instance()  # registers the kinds of source
    loader = ConfigLoaderImpl(search)
    loader.repository.sources[1 : 1 + len(users)] = [
        _UsersFiles(path, read, sought) for path in users
    ]
    return loader


class _UsersFiles(FileConfigSource):
    """Holds each file to a protocol's limits before OmegaConf, which has none, reads it."""

    def __init__(
        self, folder: Path, on_read: Callable[[Path], None], on_sought: Callable[[str], None]
    ) -> None:
        super().__init__("main", str(folder))
        self._on_read, self._on_sought = on_read, on_sought

    def is_config(self, config_path: str) -> bool:
        self._on_sought(self._normalize_file_name(config_path))
        return super().is_config(config_path)

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        if not isinstance(read_yaml(path), dict | None):
            raise InputError(f"{path} must hold keys with their values, such as `rate_hz: 30`.")
        self._on_read(path)
        return super().load_config(config_path)
