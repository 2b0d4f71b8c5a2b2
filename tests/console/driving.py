"""A tab with the console in it."""

from tests.support.browser import settle


class Console:
    def __init__(self, browser, url):
        self.url = url
        self.page = browser.new_context(locale="en-US", reduced_motion="reduce").new_page()
        self.page.set_default_timeout(30_000)
        self.main = self.page.locator("main")
        self.dialog = self.page.locator("dialog")
        self._errors = []
        self.page.on("console", lambda message: message.type == "error" and self._errors.append(message.text))
        self.page.on("pageerror", lambda error: self._errors.append(str(error)))
        self.page.on("request", lambda each: each.url.startswith(url) or self._errors.append(f"Loaded {each.url}"))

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
