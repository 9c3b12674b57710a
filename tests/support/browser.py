"""A headless Chromium."""

import os
import shutil

import pytest


def start_browser():
    """Both programs are given by path, so Selenium never tries to download either."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in (
        "--headless=new",
        "--no-sandbox",  # Chromium's own sandbox does not start as root or in most containers
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        "--window-size=1280,900",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@pytest.fixture(scope="session")
def browser():
    """A Selenium driver that reaches files and loopback only."""
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs Debian's chromium and chromium-driver, or their like")
    with start_browser() as driver:
        yield driver
