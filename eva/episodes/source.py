"""Files that a user names by a folder or by an id on the Hugging Face Hub."""

# ruff: noqa: PTH112, PTH113
import glob
import re
from collections.abc import Iterable, Sequence
from os.path import isdir, isfile  # unlike Path's, they take any name that cannot exist
from pathlib import Path
from typing import Literal

from eva.core.errors import InputError

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Source:
    """A folder, or one commit of a Hub repository, of which only what is read is downloaded."""

    def __init__(
        self,
        path: str,
        revision: str | None,
        kind: Literal["dataset", "model"],
        group: str,
        patterns: Sequence[str],
        name: str | None = None,
    ) -> None:
        """Fetch the files that match `patterns`.

        Errors call the source by `name`, or else by the key `path` of the config group `group`.
        """
        self.name = name or f"{group}.path {path}"
        self.root = Path(path).expanduser()
        self.commit: str | None = None
        self._repository, self._kind = path, kind
        if isdir(self.root):
            if revision:
                raise InputError(f"{self.name} is a folder. Remove {group}.revision.")
            self.root = self.root.resolve()  # a link such as `last` may move while we read
        elif _HUB_ID.fullmatch(path):
            self.root = self._download(revision, patterns)
            self.commit = self.root.name
        else:
            raise InputError(f"{self.name} is no folder. Give one, or USER/NAME on the Hub.")

    @property
    def public_name(self) -> str:
        """For shared files, which must not give away where a folder lies."""
        return self._repository if self.commit else self.root.name

    def file(self, name: str) -> Path:
        """A file by its path within the source."""
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{self.name} points outside itself, at {name!r}. Correct it.")
        path = self.root / name
        if self.commit and not isfile(path):
            self._download(self.commit, [name])
        if not isfile(path):
            raise InputError(f"{self.name} has no {name:.200}. Give a whole LeRobot {self._kind}.")
        return path

    def fetch(self, names: Iterable[str]) -> None:
        """Download many files at once, which `file` would do one by one."""
        if self.commit:
            folders = {glob.escape(name.rpartition("/")[0]) for name in names}
            self._download(self.commit, [f"{folder}/*" for folder in folders])

    def _download(self, revision: str | None, patterns: Sequence[str]) -> Path:
        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(
                self._repository,
                repo_type=self._kind,
                revision=revision,
                allow_patterns=list(patterns),
            )
        except Exception as error:  # the Hub's errors share no base with its HTTP library's
            raise InputError(
                f"{self.name} is no folder, and the Hub did not give it ({first_line(error)}). "
                "Check the name and the revision, or run `hf auth login`."
            ) from None
        return Path(folder)


def first_line(error: Exception) -> str:
    """Another library's error, short enough for one of ours."""
    return f"{type(error).__name__}: {str(error).strip().partition('\n')[0][:300]}"
