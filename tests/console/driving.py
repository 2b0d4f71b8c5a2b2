"""A tab with the console in it."""

from tests.support.browser import settle


class Console:
    def __init__(self, browser, url, page=None):
        self.url = url
        # The reader is in a zone that no persona has.
        options = {"locale": "en-US", "reduced_motion": "reduce", "timezone_id": "Pacific/Honolulu"}
        self.page = page or browser.new_context(**options).new_page()
        self.page.set_default_timeout(30_000)
        self.main = self.page.locator("main")
        self.dialog = self.page.locator("dialog")
        self._errors = []
        self.page.on("console", lambda message: message.type == "error" and self._errors.append(message.text))
        self.page.on("pageerror", lambda error: self._errors.append(str(error)))
        self.page.on("request", lambda each: url in each.url or self._errors.append(f"Loaded {each.url}"))

    def another_tab(self):
        return Console(None, self.url, self.page.context.new_page())

    def duplicate(self):
        """A tab that starts with a copy of this one's storage."""
        with self.page.expect_popup() as opened:
            self.page.evaluate("void open(location.href)")
        opened.value.wait_for_load_state()
        return Console(None, self.url, opened.value)

    def close(self):
        self.page.context.close()

    def visit(self, url):
        self.page.reload() if url == self.page.url else self.page.goto(url)
        return self.text()

    def open(self, path, persona=None):
        return self.visit(f"{self.url}/#/p/{persona.id}/{path}" if persona else f"{self.url}/#{path}")

    def text(self):
        settle(self.page)
        return self.main.inner_text()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        return self.text()

    def confirm(self, verb):
        self.dialog.get_by_role("button", name=verb, exact=True).click()
        self.dialog.wait_for(state="detached")
        return self.text()

    def say(self, text):
        self.page.get_by_label("Message").fill(text)
        return self.press("Enter")

    def wait_for(self, text):
        self.main.get_by_text(text).first.wait_for()
        return self.text()

    def download(self, name):
        with self.page.expect_download() as saved:
            self.page.get_by_role("button", name=name).first.click()
        return saved.value.path()

    def section(self, title):
        return self.page.locator("section", has=self.page.get_by_role("heading", name=title, exact=True))

    def tab_to(self, name):
        """Presses Tab until the focus is on something of that name, and checks that the focus shows."""
        named = "(e => e.ariaLabel || e.labels?.[0]?.innerText || e.innerText)(document.activeElement)"
        for _ in range(80):
            self.page.keyboard.press("Tab")
            if (self.page.evaluate(named) or "").startswith(name):
                assert self.page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                return
        raise AssertionError(f"Tab never reaches {name}")

    def press(self, key):
        self.page.keyboard.press(key)
        return self.text()

    def take_errors(self):
        errors, self._errors[:] = [*self._errors], []
        return errors
