"""Headless Chromium for the portal's tests. It can reach nothing but this machine."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from pool import wait_for

AVAILABLE = bool(shutil.which("chromium") and shutil.which("chromedriver"))
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        # Chromium's sandbox refuses to start as root.
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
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
        self.execute_script("location.hash = arguments[0]", route)
        self.await_text(words)

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def press(self, label):
        """Clicks the last enabled button or link that says `label`."""
        path = f"//*[self::button or self::a][text()='{label}'][not(@disabled)]"
        wait_for(lambda: [each for each in self.find_elements(By.XPATH, path) if each.is_displayed()], label)[-1].click()

    def type(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()
