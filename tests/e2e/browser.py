"""Headless Chromium for the portal's tests. It can reach nothing but this machine."""

import os
import shlex
import shutil
from collections.abc import Sequence

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from hosts import Host
from pool import wait_for

AVAILABLE = bool(shutil.which("chromium") and shutil.which("chromedriver"))
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server"]


def chromium_on(host: Host) -> str:
    """A program that starts Chromium on the host's network, where 127.0.0.1 is that host."""
    program = host.network.scratch / f"chromium-on-{host.name}"
    program.write_text(f'#!/bin/sh\nexec nsenter --target {host.holder.pid} --net {shlex.quote(shutil.which("chromium"))} "$@"\n')
    program.chmod(0o755)
    return str(program)


class Browser(webdriver.Chrome):
    def __init__(self, host: Host | None = None, flags: Sequence[str] = ()) -> None:
        """With `host` it runs there, and knows by name the hosts that its network has so far."""
        options = webdriver.ChromeOptions()
        options.binary_location = chromium_on(host) if host else shutil.which("chromium")
        names = "".join(f"MAP {each.name} {each.address}, " for each in host.network.hosts.values()) if host else ""
        # The driver stays outside the host, so it needs a pipe in place of a port.
        flags = [*FLAGS, *flags, "--remote-debugging-pipe", f"--host-resolver-rules={names}MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        # Chromium's sandbox refuses to start as root.
        for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)
        self.emulate()

    def emulate(self, width=1200, height=800, scheme="light"):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                             {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def text(self, selector="main"):
        return self.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def await_text(self, words, selector="main"):
        try:
            wait_for(lambda: words in self.text(selector), repr(words), timeout=60)
        except AssertionError as error:
            raise AssertionError(f"{error}; the page has:\n{self.text('body')}\n{self.get_log('browser')}") from None

    def show(self, route, words):
        """Goes to a page such as "/queue", and waits until it says `words`."""
        self.execute_async_script("""
            const [route, done] = arguments, before = location.href;
            location.hash = route;
            if (location.href === before) done(); else addEventListener('hashchange', () => done(), {once: true});""", route)
        # The page before may say them too.
        wait_for(lambda: self.execute_script("return document.querySelector('main').ariaBusy !== 'true'"), f"the page {route}")
        self.await_text(words)

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def press(self, label):
        """Clicks the last enabled button or link that says `label`."""
        path = f"//*[self::button or self::a][text()='{label}'][not(@disabled)]"
        wait_for(lambda: [each for each in self.find_elements(By.XPATH, path) if each.is_displayed()], label)[-1].click()

    def type(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()
