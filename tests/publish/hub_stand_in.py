"""A loopback stand-in for the Hub: the routes that `huggingface_hub` uses."""

import base64
import hashlib
import json
import multiprocessing
import os
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN, READ_TOKEN = "hf_dummy_write", "hf_dummy_read"
FINE_READ_TOKEN = "hf_dummy_fine"  # fine-grained, with no right to write
# `huggingface_hub` reads its address at import, so each push gets a process, from a warm parent.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["eva.cli.main", "eva.publish.sync", "pandas", "scipy.stats"])
LFS = (".parquet", ".mp4")
REPO = r"/api/datasets/([^/]+/[^/]+)"


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)  # each a whole tree: bytes by path
    refs: dict = field(default_factory=dict)
    sizes: list = field(default_factory=list)  # how many files each commit touched

    def commit(self, files):
        sha = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[sha], self.refs["main"] = files, sha
        return sha

    def tree(self, revision="v3.0"):
        return self.commits[self.refs.get(revision, revision)]


class Refusal(Exception):
    """A status, and headers."""


class Hub(ThreadingHTTPServer):
    """`interfere(method, path)` sees each request first, and may raise a Refusal."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.uploads = {}, {}, []
        self.interfere = lambda method, path: None
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(home / "hf"),
            "HF_LEROBOT_HOME": str(home / "lerobot"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def start(self, campaign, *flags, commit_files=99):
        """Start `eva push` against this server. Return its process, and the file of its output."""
        argv = ["eva", "push", campaign.id, *flags, "--store", str(campaign.path.parent)]
        output = campaign.path.parent / "output.txt"
        process = FORKS.Process(target=_push, args=(argv, self.environment, output, commit_files))
        process.start()
        return process, output

    def push(self, campaign, *flags, exit_code=0, **limits):
        process, output = self.start(campaign, *flags, **limits)
        process.join()
        assert process.exitcode == exit_code, output.read_text()
        campaign.refresh()
        return output.read_text()

    def handle_error(self, request, client_address):
        """Tests kill clients on purpose."""

    def add_repo(self, name, files=None, *, private=True):
        repo = self.repos[name] = Repo(private)
        repo.commit({".gitattributes": b"", **(files or {})})
        return repo


def _push(argv, environment, output, commit_files):
    assert "huggingface_hub" not in sys.modules, "it would not take the stand-in's address"
    os.environ.clear()
    os.environ.update(environment)
    from eva.cli.main import main
    from eva.publish.hub import upload

    sys.argv, upload.COMMIT_FILES = argv, commit_files
    sys.stdout = sys.stderr = output.open("w", buffering=1)
    main()


def _oid(path, data):
    if path.endswith(LFS):
        return hashlib.sha256(data).hexdigest()
    return _git_oid(data)


def _git_oid(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    ROUTES = (
        ("GET", "/api/whoami-v2", "whoami"),
        ("POST", "/api/repos/create", "create"),
        ("POST", "/api/validate-yaml", "validate"),
        ("POST", f"{REPO}/preupload/main", "preupload"),
        ("POST", r"/datasets/(.+)\.git/info/lfs/objects/batch", "batch"),
        ("PUT", "/lfs/(.+)", "upload"),
        ("POST", f"{REPO}/commit/main", "commit"),
        ("POST", f"{REPO}/tag/(.+)", "tag"),
        ("DELETE", f"{REPO}/tag/(.+)", "untag"),
        ("GET", f"{REPO}/auth-check/write", "may_write"),
        ("GET", f"{REPO}/refs", "refs"),
        ("GET", f"{REPO}/tree/([^/]+)", "tree"),
        ("GET", f"{REPO}(?:/revision/(.+))?", "info"),
        ("GET|HEAD", "/datasets/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", "resolve"),
    )

    def log_message(self, *_):
        pass

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, self.extra = 200, {}
        try:
            reply = self.route(unquote(urlsplit(self.path).path))
        except Refusal as refusal:
            (status, self.extra), reply = refusal.args, {"error": "refused by the stand-in"}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(data), **self.extra}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def route(self, path):
        self.server.interfere(self.command, path)
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.command != "PUT" and self.token not in (TOKEN, READ_TOKEN, FINE_READ_TOKEN):
            raise Refusal(401, {})
        for methods, pattern, name in self.ROUTES:
            if self.command in methods and (match := re.fullmatch(pattern, path)):
                return getattr(self, f"on_{name}")(*match.groups())
        raise Refusal(404, {})

    def repo(self, name):
        if name not in self.server.repos:
            raise Refusal(404, {"X-Error-Code": "RepoNotFound"})
        return self.server.repos[name]

    def sha(self, name, revision):
        repo = self.repo(name)
        if (sha := repo.refs.get(revision or "main", revision)) not in repo.commits:
            raise Refusal(404, {"X-Error-Code": "RevisionNotFound"})
        return sha

    def on_whoami(self):
        role = {TOKEN: "write", READ_TOKEN: "read"}.get(self.token, "fineGrained")
        return {"name": "lab", "auth": {"accessToken": {"role": role}}}

    def on_may_write(self, name):
        if self.token != TOKEN:
            raise Refusal(403, {})
        return {}

    def on_create(self):
        self.on_may_write(None)
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        if name not in self.server.repos:
            self.server.add_repo(name, private=asked.get("visibility") == "private")
        return {"url": f"{self.server.url}/datasets/{name}"}

    def on_validate(self):
        return {"errors": [], "warnings": []}

    def on_preupload(self, name):
        tree, files = self.repo(name).tree("main"), []
        for path in (file["path"] for file in json.loads(self.body)["files"]):
            mode = "lfs" if path.endswith(LFS) else "regular"
            oid = _oid(path, tree[path]) if path in tree else None
            files.append({"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": oid})
        return {"files": files}

    def on_batch(self, name):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            if item["oid"] not in self.server.blobs:
                item["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{item['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def on_upload(self, oid):
        self.server.blobs[oid] = self.body
        self.server.uploads.append(oid)
        return {}

    def on_commit(self, name):
        repo = self.repo(name)
        files = dict(repo.tree("main"))
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            match line["key"]:
                case "header" if value.get("parentCommit") not in (None, repo.refs["main"]):
                    raise Refusal(412, {})
                case "file":
                    files[value["path"]] = base64.b64decode(value["content"])
                case "lfsFile":
                    files[value["path"]] = self.server.blobs[value["oid"]]
                case "deletedFile":
                    del files[value["path"]]
        repo.sizes.append(len(self.body.splitlines()) - 1)
        sha = repo.commit(files)
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/datasets/{name}/commit/{sha}"}

    def on_tag(self, name, revision):
        if (tag := json.loads(self.body)["tag"]) in self.repo(name).refs:
            raise Refusal(409, {})
        self.repo(name).refs[tag] = self.sha(name, revision)
        return {}

    def on_untag(self, name, tag):
        del self.repo(name).refs[tag]
        return {}

    def on_refs(self, name):
        main, *tags = (
            {"name": ref, "ref": f"refs/{ref}", "targetCommit": sha}
            for ref, sha in self.repo(name).refs.items()
        )
        return {"branches": [main], "tags": tags, "converts": []}

    def on_tree(self, name, revision):
        entries = []
        for path, data in self.repo(name).tree(self.sha(name, revision)).items():
            entry = {"type": "file", "path": path, "size": len(data), "oid": _git_oid(data)}
            if path.endswith(LFS):
                entry["lfs"] = {"oid": _oid(path, data), "size": len(data), "pointerSize": 130}
            entries.append(entry)
        return entries

    def on_info(self, name, revision):
        repo, sha = self.repo(name), self.sha(name, revision)
        siblings = [{"rfilename": path} for path in repo.tree(sha)]
        return {"id": name, "sha": sha, "private": repo.private, "siblings": siblings}

    def on_resolve(self, name, revision, path):
        sha = self.sha(name, revision)
        if (data := self.repo(name).tree(sha).get(path)) is None:
            raise Refusal(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha})
        self.extra = {"ETag": f'"{_oid(path, data)}"', "X-Repo-Commit": sha}
        return data
