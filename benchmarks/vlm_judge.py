"""`judge=vlm` against a real server, through a proxy that fails in three ways.

    transformers serve HuggingFaceTB/SmolVLM-256M-Instruct --port 8000
    python -m benchmarks.vlm_judge http://127.0.0.1:8000 HuggingFaceTB/SmolVLM-256M-Instruct

Of the questions after pre-flight, one gets a 429, one gets silence and one is swapped for a request
to describe the picture. Exits with code 1 unless every trial is kept and only that last one is left
for a person.
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

import eva

YES = json.dumps({"choices": [{"message": {"content": "yes"}}]}).encode()
# The proxy answers pre-flight, which a model that is small enough for a CPU fails.
FAULTS = ["pre-flight", "429", "silence", None, "no answer"]  # by request


def proxy(address, timeout_s):
    faults = iter(FAULTS)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            fault, status, reply, began = next(faults, None), 429, b"slow down", time.monotonic()
            if fault == "silence":
                print("silence", flush=True)
                return time.sleep(timeout_s + 1)
            if fault == "no answer":
                body["messages"][0]["content"][-1]["text"] = "Describe the picture."
            if fault == "pre-flight":
                status, reply = 200, YES
            elif fault != "429":
                answer = urllib3.request("POST", address + self.path, json=body, timeout=600)
                status, reply = answer.status, answer.data
            words = (
                json.loads(reply)["choices"][0]["message"]["content"] if status == 200 else reply
            )
            print(f"{status} in {time.monotonic() - began:.1f} s: {words!r}", flush=True)
            self.send_response(status)
            self.end_headers()
            return self.wfile.write(reply)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def main(address, model, timeout_s):
    with tempfile.TemporaryDirectory() as store:
        judge = {"option": "vlm", "address": proxy(address, timeout_s), "model": model, "frames": 1}
        judge["request"] = {"max_tokens": 16, "temperature": 0}
        results = eva.evaluate(
            overrides=["robot=piper_single", "robot.cameras.cam_wrist.enabled=false"],
            judge=judge | {"timeout_s": timeout_s},
            mlflow={"uri": "none"},
            store=store,
            blocks=3,
            time_limit_s=1,
            workers=1,
        )
    for trial in results.ended:
        print(f"Trial {trial.number}: {trial.status}, {trial.judged.reached}, {trial.judged.error}")
    failed = [trial for trial in results.ended if trial.judged.error]
    return len(results.ended) == 3 and [trial.status for trial in failed] == ["unscored"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("model")
    parser.add_argument("--timeout-s", type=float, default=60)
    sys.exit(0 if main(**vars(parser.parse_args())) else 1)
