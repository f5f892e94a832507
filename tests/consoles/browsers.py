"""A flow at the web console, pages that show it, and a link that can stall."""

import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from playwright.sync_api import expect

from eva.campaign.run import run_campaign
from eva.operator.collect import collect
from eva.operator.consoles.channel import BOUNCE_S, Channel
from eva.operator.consoles.web import Web
from eva.operator.debug import debug
from eva.operator.evaluate import Evaluator
from eva.store.kinds import Kind
from tests.stores import quiet

expect.set_options(timeout=60_000)
FLOWS = {
    "campaign": lambda job, channel: run_campaign(job, quiet(), Evaluator(channel, job)),
    "debug": lambda job, channel: debug(
        replace(job, kind=Kind.DEBUG), channel, quiet(), preview=False
    ),
    "collect": lambda job, channel: collect(replace(job, kind=Kind.COLLECT), channel, quiet()),
}


class Session(ExitStack):
    def __init__(self, flow, job, browser):
        super().__init__()
        self.channel, self._job, self._browser = Channel(), job, browser
        self.address = self.enter_context(Web(self.channel, job.options.web).opened())
        pool = self.enter_context(ThreadPoolExecutor(1))
        self.callback(pool.submit(FLOWS[flow], job, self.channel).result)
        self.callback(self.channel.leave)
        self._errors = []
        self.callback(self._check_pages)

    def _check_pages(self):
        assert not self._errors

    def page(self, link=None, size=(1024, 600)):
        viewport = {"width": size[0], "height": size[1]}
        page = self._browser.new_page(viewport=viewport, has_touch=True)
        self.callback(page.close)
        page.on("pageerror", lambda error: self._errors.append(error))
        page.goto(link.address if link else self.address)
        expect(page.locator("h1")).not_to_have_text(re.compile("Connecting|Getting ready"))
        return page

    def link(self):
        link = Link(self.address)
        self.callback(link.close)
        return link

    @property
    def trials(self):
        return self._job.store.find().refresh().trials


class Link:
    """A TCP proxy. While it is stalled it keeps what was sent, as a poor wireless link does."""

    def __init__(self, address):
        self._port = urlsplit(address).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = address.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        self._sockets, self._flowing = [self._listener], threading.Event()
        self.stall, self.resume = self._flowing.clear, self._flowing.set
        self.resume()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.resume()
        for each in self._sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and self._flowing.wait():
                sink.sendall(data)
            self._flowing.wait()
            sink.shutdown(socket.SHUT_WR)


def button(page, label):
    return page.get_by_role("button", name=re.compile(f"^{label}"))


def click(page, *labels):
    """Each once it is on offer, and the last press can no longer be taken for a bounce."""
    for label in labels:
        page.wait_for_timeout(1000 * BOUNCE_S + 200)  # a page's clock is only an estimate of eva's
        button(page, label).click(timeout=60_000)


def press(page, *keys):
    """Likewise, on the keyboard."""
    for key in keys:
        page.wait_for_timeout(1000 * BOUNCE_S + 200)
        page.keyboard.press(key, delay=60)


def offers(page, label):
    expect(button(page, label)).to_be_enabled()


def says(page, words, where="h1"):
    expect(page.locator(where)).to_contain_text(words)
