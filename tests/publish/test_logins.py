"""A database's user is remembered, and its password never."""

from sqlalchemy import make_url

from eva.publish.destinations import mlflow_uri, with_login
from eva.store.consent import state_folder
from tests.publish.recordings import recorded


def test_a_later_sync_has_the_user_and_takes_the_password_from_outside(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("MLFLOW_TRACKING_USERNAME", raising=False)
    given = "postgresql://ada:hunter?2@db:5432/runs?sslmode=require&password=hunter3"
    remembered = mlflow_uri(recorded(tmp_path / "store", mlflow=given))
    assert remembered == "postgresql://ada@db:5432/runs?sslmode=require"
    assert state_folder().is_relative_to(tmp_path)
    assert not any(b"hunter" in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())

    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "p@ss/word")
    url = make_url(with_login(remembered))
    assert (url.username, url.password, url.host) == ("ada", "p@ss/word", "db")
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "somebody else")
    assert with_login(remembered) == remembered
