"""One dataset repository on the Hub. Every call waits out a busy Hub or a broken link."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, get_session
from huggingface_hub.errors import HfHubHTTPError, LocalTokenNotFoundError, RepositoryNotFoundError
from huggingface_hub.utils import httpx, parse_ratelimit_headers  # type: ignore[attr-defined]
from huggingface_hub.utils.sha import git_hash

from eva.core.errors import EvaError, InputError

TAG = "v3.0"  # LeRobot reads this, not `main`
RETRIES = 5
LONGEST_WAIT_S = 600  # the Hub's request limits start afresh every 5 minutes
LOGIN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."


class Overtaken(EvaError):
    """Somebody else has committed since the repository was read."""


@dataclass(frozen=True)
class HeadCommit:
    """The newest commit of `main`."""

    commit: str
    private: bool
    files: Mapping[str, RepoFile]

    def holds(self, name: str, path: Path) -> bool:
        """Whether it has these very bytes under this name."""
        if (stored := self.files.get(name)) is None:
            return False
        if stored.lfs is None:
            return stored.blob_id == git_hash(path.read_bytes())
        with path.open("rb") as file:
            return stored.lfs.sha256 == hashlib.file_digest(file, "sha256").hexdigest()


class Repository:
    """Raises EvaError, with the Hub's own reason. `say` is told of each wait."""

    def __init__(self, repo_id: str, say: Callable[[str], None]) -> None:
        self.id = repo_id
        self._say = say
        self._api = HfApi(library_name="eva")
        self.url = f"{self._api.endpoint}/datasets/{repo_id}"
        self._reached = False  # until it has answered once, an absent Hub is not waited for

    def open(self, *, private: bool) -> HeadCommit:
        """Create it if need be, and find out whether the token may write to it."""
        head = self.head() or self._create(private=private)
        check = self._api.auth_check
        self._call(lambda: check(self.id, repo_type="dataset", write=True))
        return head

    def check_login(self) -> bool:
        """Whether the token can surely create it. A fine-grained one must try, to find out."""
        user = self._call(self._api.whoami)
        role = user.get("auth", {}).get("accessToken", {}).get("role")
        if role == "read":
            raise InputError(f"The Hub token may only read. {LOGIN}")
        return bool(role == "write" and user.get("name") == self.id.partition("/")[0])

    def head(self) -> HeadCommit | None:
        """None if the repository does not exist."""

        def read() -> HeadCommit | None:
            try:
                info = self._api.dataset_info(self.id)
            except RepositoryNotFoundError:
                return None
            tree = self._api.list_repo_tree(
                self.id, recursive=True, revision=info.sha, repo_type="dataset"
            )
            files = {item.path: item for item in tree if isinstance(item, RepoFile)}
            return HeadCommit(str(info.sha), bool(info.private), files)

        return self._call(read)

    def _create(self, *, private: bool) -> HeadCommit:
        create = self._api.create_repo
        self._call(lambda: create(self.id, private=private, repo_type="dataset", exist_ok=True))
        if (head := self.head()) is None:
            raise EvaError(f"This token cannot see {self.id}. {LOGIN}")
        return head

    def fetch(self, commit: str, name: str, folder: Path) -> Path:
        def download() -> str:
            return self._api.hf_hub_download(
                self.id, name, repo_type="dataset", revision=commit, local_dir=folder
            )

        return Path(self._call(download))

    def commit(
        self, parent: str, message: str, files: Mapping[str, Path], stale: Sequence[str] = ()
    ) -> str:
        """Raises Overtaken unless `parent` is still the head."""
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, path) for name, path in files.items()),
            *(CommitOperationDelete(name) for name in stale),
        ]
        info = self._call(
            lambda: self._api.create_commit(
                self.id,
                operations,
                commit_message=message,
                repo_type="dataset",
                parent_commit=parent,
            )
        )
        return str(info.oid)

    def move_tag(self, commit: str) -> None:
        """Asked to create a tag that exists, the Hub leaves it where it was."""

        def move() -> None:
            refs = self._api.list_repo_refs(self.id, repo_type="dataset")
            if any(ref.name == "main" and ref.target_commit != commit for ref in refs.branches):
                raise Overtaken(f"{self.id} has changed during the push.")
            tagged = {ref.name: ref.target_commit for ref in refs.tags}.get(TAG)
            if tagged not in (None, commit):
                self._api.delete_tag(self.id, tag=TAG, repo_type="dataset")
            if tagged != commit:
                self._api.create_tag(self.id, tag=TAG, revision=commit, repo_type="dataset")

        self._call(move)

    def _call[T](self, request: Callable[[], T]) -> T:
        with self._explained():
            for attempt in range(RETRIES):
                try:
                    return self._ask(request)
                except HfHubHTTPError as error:
                    status = error.response.status_code
                    wait_s = _asked_wait_s(error.response.headers) or 2**attempt
                    if (status != 429 and status < 500) or wait_s > LONGEST_WAIT_S:
                        raise
                    self._say(f"The Hub answered {status}. Trying again in {wait_s} s.")
                except (httpx.TransportError, ConnectionError, TimeoutError) as error:
                    absent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                    if absent and not self._reached:
                        raise
                    wait_s = 2**attempt
                    self._say(f"The connection to the Hub broke. Trying again in {wait_s} s.")
                time.sleep(wait_s)
            return self._ask(request)

    def _ask[T](self, request: Callable[[], T]) -> T:
        # By default it waits for ever, and it starts a new session after a broken connection.
        get_session().timeout = httpx.Timeout(120, connect=10)
        try:
            answer = request()
        except RuntimeError as error:  # a file's upload wraps whatever went wrong
            if isinstance(error.__cause__, httpx.HTTPError):
                raise error.__cause__ from None
            raise
        self._reached = True
        return answer

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except LocalTokenNotFoundError:
            raise InputError(f"Pushing to {self.id} needs a login. {LOGIN}") from None
        except HfHubHTTPError as error:
            status = error.response.status_code
            reason = " ".join((error.server_message or error.response.reason_phrase).split())
            reason = reason[:400].rstrip(".")
            answer = f"The Hub answered {status} for {self.id}: {reason}."
            if status in (402, 403) and re.search("storage|quota", reason, re.IGNORECASE):
                raise EvaError(f"{answer} Free some space there, or push elsewhere.") from None
            if status in (401, 403):
                refused = f"The Hub refused the login for {self.id}: {reason}. {LOGIN}"
                raise InputError(refused) from None
            raise (Overtaken if status in (409, 412) else EvaError)(answer) from error
        except (httpx.HTTPError, OSError, RuntimeError) as error:
            raise EvaError(f"Cannot reach the Hub at {self._api.endpoint}: {error}.") from error


def _asked_wait_s(headers: Mapping[str, str]) -> int | None:
    if (after := headers.get("Retry-After", "")).isdigit():
        return int(after)
    limit = parse_ratelimit_headers(headers)
    return limit.reset_in_seconds + 1 if limit and not limit.remaining else None
