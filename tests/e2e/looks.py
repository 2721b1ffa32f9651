"""A page of the portal in light, in dark and at phone width. With $GANGWAY_SCREENSHOTS set to a folder, pictures are left there."""

import os

from browser import Browser

LOOKS = {"phone": (360, "light"), "dark": (1200, "dark"), "light": (1200, "light")}


def check_looks(browser: Browser, name: str) -> None:
    """Asserts that the page which is shown is never wider than the window, and writes out no missing value."""
    for look, (width, scheme) in LOOKS.items():
        browser.emulate(width, scheme=scheme)
        wide, high = browser.execute_script("return [document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert wide <= width, f"{name} is {wide} pixels wide in a window of {width}"
        if folder := os.environ.get("GANGWAY_SCREENSHOTS"):
            browser.emulate(width, min(high, 2000), scheme)
            browser.save_screenshot(f"{folder}/{name}-{look}.png")
    browser.emulate()
    text = browser.text()
    assert not any(word in text for word in ("undefined", "NaN", "[object")), text
