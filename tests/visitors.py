"""A person at a review page in a real browser, who presses real keys and clicks where things are."""

from browser import wait

PAGE_DOWN, RIGHT, CONTROL = "\ue00f", "\ue014", "\ue009"  # as WebDriver names them


class Visitor:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, page, forgetting=True):
        self.driver.get(page.as_uri())
        if forgetting and self.ask("localStorage.length"):
            self.ask("localStorage.clear()")
            self.driver.get("about:blank")
            self.driver.get(page.as_uri())
        return self

    def ask(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression):
        """Of each `it` that can be seen."""
        seen = "[...document.querySelectorAll(arguments[0])].filter((it) => it.checkVisibility())"
        return self.ask(f"{seen}.map((it) => {expression})", selector)

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "it.textContent")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def press(self, keys, held=""):
        strokes = [(kind, key) for key in keys for kind in ("keyDown", "keyUp")]
        strokes = [("keyDown", held), *strokes, ("keyUp", held)] if held else strokes
        actions = [{"type": kind, "value": key} for kind, key in strokes]
        self.driver.execute("actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def click(self, selector, times=1, by="mouse"):
        middle = """const it = document.querySelector(arguments[0]);
            if (!it.closest("#bar")) it.scrollIntoView({block: "center"});
            const {x, y, width, height} = it.getBoundingClientRect();
            return [Math.round(x + width / 2), Math.round(y + height / 2)]"""
        x, y = self.driver.execute_script(middle, selector)
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * times
        actions = [{"type": "pointerMove", "x": x, "y": y, "duration": 0}, *presses]
        pointer = {"type": "pointer", "id": by, "parameters": {"pointerType": by}, "actions": actions}
        self.driver.execute("actions", {"actions": [pointer]})

    def player(self, letter, what):
        return self.ask(f"document.getElementById('{letter}').{what}")

    def hears(self, letter):
        """Waits until this clip alone has played for a moment."""
        wait(lambda: self.player(letter, "readyState") > 1 and not self.player(letter, "seeking"))
        start = self.player(letter, "currentTime")
        wait(lambda: self.player(letter, "currentTime") > start + 0.2)
        assert [self.player(each, "paused") for each in "AB"] == [letter != "A", letter != "B"]

    def decisions(self):
        pressed = "(card) => card.querySelector('.decision [aria-pressed=true]')?.value ?? ''"
        return self.ask(f"[...document.querySelectorAll('article:not(.gap)')].map({pressed})")

    def card_with(self, *words):
        """The selector of the one card whose heading has them all."""
        headings = (
            "[...document.querySelectorAll('article')].map((it) => [it.id, it.querySelector('h2, h3').textContent])"
        )
        [name] = [name for name, heading in self.ask(headings) if all(each in heading for each in words)]
        return f"#{name}"

    def downloaded(self):
        """The file that the page's own command names."""
        file = self.downloads / wait(lambda: self.text("#next code")).rpartition("~/Downloads/")[2]
        unfinished = ".crdownload", ".part"
        wait(
            lambda: (
                file.exists()
                and file.stat().st_size
                and all(it.suffix not in unfinished for it in file.parent.iterdir())
            )
        )
        return file

    def save(self):
        self.click("#save")
        return self.downloaded()
