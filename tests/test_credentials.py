"""A secret among the settings reaches the part that needs it, and nothing else."""

import shlex
import sys

import pytest

import eva
from eva.core.credentials import hide
from eva.core.errors import InputError
from eva.core.text import redact_command
from eva.design.sweep import plan_jobs
from eva.store.store import Store

KEY = "MADEUP123456"
LAB = f"""
def load(api_key, headers):
    if not api_key.startswith("{KEY}") or headers["X-Api-Key"] != api_key:
        raise ValueError(f"{{api_key}} was refused")
    return lambda observation: observation["state"] + 1e-3
"""


@pytest.mark.parametrize(
    ("key", "value", "secret"),
    [
        *((key, "x", True) for key in ("api_key", "apiKey", "OPENAI_API_KEY", "hf_token")),
        *((key, "x", True) for key in ("Authorization", "X-Api-Key", "client_secret")),
        ("password", 123456, True),
        ("auth", ["me", "x"], True),
        ("wandb_key", "9f8e7d6c5b4a39281706", True),
        ("anything", "Bearer abcdefgh", True),
        ("unnorm_key", "fractal20220817_data", False),
        ("images_key", "observation.images.cam1_rgb", False),
        ("api_key_env", "MY_KEY", False),
        ("max_tokens", 16, False),
        ("eos_token", "</s>", False),
        ("use_auth_token", True, False),
    ],
)
def test_what_is_a_secret(key, value, secret):
    assert hide({"args": [{key: value}]}) == {"args": [{key: "***" if secret else value}]}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("+judge.args.api_key='a, b'", "+judge.args.api_key=***"),
        ("policy.args.credentials.user=me", "policy.args.credentials.user=***"),
        (
            "policy.args={a:1,token:'x,y',h:{auth:[me,x]}}",
            "policy.args={a:1,token:***,h:{auth:***}}",
        ),
        ("policy.args.token=${oc.env:KEY}", None),
        ("candidates.secret.policy.label=v1", None),
    ],
)
def test_a_command_keeps_all_but_its_secrets(typed, stored):
    assert shlex.split(redact_command(shlex.join(["eva", typed]))) == ["eva", stored or typed]


def test_workers_get_it_and_a_renewed_one_resumes_and_no_file_holds_it(
    tmp_path, monkeypatch, capsys
):
    def evaluate(key, blocks):
        args = {"api_key": key, "headers": {"X-Api-Key": key}}
        policy = {"option": "function", "factory": "keyed:load", "args": args}
        return eva.evaluate(
            {"a": {"policy": policy | {"rate_hz": 30, "latency_ms": 0}}},
            overrides=["record.video=false", "mlflow.uri=none", "time_limit_s=0.1"],
            robot="piper_single",
            store="runs",
            blocks=blocks,
            workers=2,
        )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "keyed.py").write_text(LAB)
    evaluate(KEY, 2)
    assert list(evaluate(f"{KEY}-renewed", 3).trials["ending"]) == ["timed_out"] * 3
    (campaign,) = Store("runs").campaigns()
    files = [path for path in (tmp_path / "runs").rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]
    assert KEY not in str(capsys.readouterr())
    with pytest.raises(InputError, match=r"\*\*\* was refused"):
        evaluate("WRONG7654321", 2)
    (again,) = plan_jobs([f"campaign={campaign.path / 'protocol.yaml'}"])
    with pytest.raises(
        InputError, match=r"Give it again, as candidates\.a\.policy\.args\.api_key="
    ):
        again.design.check()


@pytest.mark.parametrize("text", [f"token={KEY},b", f"token=[{KEY}", f"token='{KEY}"])
def test_a_refusal_does_not_repeat_it(text):
    with pytest.raises(InputError) as raised:
        plan_jobs(["policy=function", f"policy.args.{text}"], multirun=True)
    assert KEY not in str(raised.value)
