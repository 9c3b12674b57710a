"""A person at a browser."""

import os
from pathlib import Path

from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait


class Page:
    def __init__(self, driver):
        self.driver = driver

    def sign_in(self, service):
        self.driver.get(f"{service.url}/login")
        self.driver.delete_all_cookies()
        self.driver.get(service.url)
        self.find("[name=token]").send_keys(f"{service.token}\n")
        self.find("#submission, #marks")

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def find(self, selector, text="", seconds=180):
        def shown(_):
            return next(
                (e for e in self.all(selector) if e.is_displayed() and text in e.text), None
            )

        wait = WebDriverWait(self.driver, seconds, 0.1, ignored_exceptions=[Exception])
        return wait.until(shown, f"no {selector} with {text!r}")

    def fill(self, form, fields):
        for name, value in fields.items():
            self.find(f'{form} [name="{name}"]').send_keys(str(value))

    def send(self, form, **fields):
        self.fill(form, fields)
        self.find(f"{form} button").click()

    def pick(self, selector, title):
        Select(self.find(selector)).select_by_visible_text(title)

    def look(self, step):
        """No page shows TOML. With QGRADE_SCREENSHOTS set, the step is saved in that folder."""
        assert "toml" not in self.find("body").text.lower()
        if folder := os.environ.get("QGRADE_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder, f"{step}.png"))

    def students(self):
        return [cell.text for cell in self.all("#students tbody th") if cell.is_displayed()]
