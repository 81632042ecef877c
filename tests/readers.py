"""People at review pages, without a browser: the page's own `choices.js` runs in Deno, which comes with yt-dlp."""

import json
import os
import subprocess
from contextlib import contextmanager
from importlib.resources import files

import deno

# A line of input is a call: the browser's name, a method of `Choices` or "open", and its arguments.
DRIVER = """
const [stores, opened] = [{}, {}];
let rest = "";
for await (const text of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  const lines = (rest + text).split("\\n");
  rest = lines.pop();
  for (const [browser, method, ...given] of lines.map((line) => JSON.parse(line))) {
    const store = (stores[browser] ??= {});
    const storage = { getItem: (key) => store[key] ?? null, setItem: (key, value) => (store[key] = value) };
    if (method === "open") opened[browser] = new Choices(given[0], () => storage);
    console.log(JSON.stringify(opened[browser][method]?.(...given) ?? null));
  }
}
"""


@contextmanager
def page_logic():
    script = files("csi.library.review").joinpath("web", "choices.js").read_text() + DRIVER
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([deno.find_deno_bin(), "eval", script], env=environment, **pipes) as process:

        def call(*words):
            print(json.dumps(words), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


class Reader:
    """With a browser of their own."""

    def __init__(self, call, name):
        self._call, self.name, self.cards = call, name, []

    def open(self, page):
        self.cards = [{key: value for key, value in card.items() if key != "clips"} for card in page.cards]
        self._call(self.name, "open", page.page)
        return self

    def decide(self, number, decision):
        self._call(self.name, "decide", self.cards[number], decision)

    def sees(self):
        return [self._call(self.name, "shown", card) for card in self.cards]

    def is_overtaken(self, number):
        return bool(self._call(self.name, "overtaken", self.cards[number]))

    def contradictions(self):
        """Each as the places of its cards, with None for a decision that is not on the page."""
        chains = self._call(self.name, "contradictions", self.cards)
        return [[self.cards.index(each["pair"]) if "pair" in each else None for each in chain] for chain in chains]

    def save(self, path):
        path.write_text(self._call(self.name, "save"), encoding="utf-8")
        return path
