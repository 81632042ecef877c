// What a reader has changed and the library has not stored yet. This part touches no element of the page.
//
// A choice lists the ids of the changes that its reader knew of, and last its own. The page lists all that its library
// has seen, so a choice is forgotten once it is stored, and no sooner.
"use strict";

class Choices {
  #pending = {}; // by a pair's key: its cells, decision, what that replaces, changes, and whether one was saved
  #page;
  #storage;
  #seen;
  forgetful = false;

  // `storage` gives the browser's store, and may throw.
  constructor(page, storage) {
    [this.#page, this.#storage, this.#seen] = [page, storage, new Set(page.seen.split(" "))];
    this.recall();
  }

  #withStorage(use) {
    try {
      if (!this.forgetful) use(this.#storage());
    } catch {
      this.forgetful = true;
    }
  }

  recall() {
    this.#withStorage((storage) => {
      const all = Object.entries(JSON.parse(storage.getItem(this.#page.id)) ?? {});
      this.#pending = Object.fromEntries(all.filter(([, choice]) => !this.#seen.has(choice.changes.at(-1))));
    });
  }

  #keep() {
    this.#withStorage((storage) => storage.setItem(this.#page.id, JSON.stringify(this.#pending)));
  }

  // Cards of the same two recordings share a key, so they cannot contradict each other.
  #key(pair) {
    return pair.keys.find((key) => key in this.#pending) ?? pair.keys[0];
  }

  // The reader's choice, if the library has since got another decision that they did not know of.
  overtaken(pair) {
    const choice = this.#pending[this.#key(pair)];
    const isUnknown = (change) => !choice.changes.includes(change);
    return choice && choice.decision !== pair.stored && pair.changes.some(isUnknown) ? choice : undefined;
  }

  shown(pair) {
    return this.overtaken(pair) ? pair.stored : (this.#pending[this.#key(pair)]?.decision ?? pair.stored);
  }

  // `decision` is "same", "different", or "" to take one back.
  decide(pair, decision) {
    this.recall(); // the page may be open in another tab
    if (decision === this.shown(pair) && !this.overtaken(pair)) return;
    const key = this.#key(pair);
    const { changes = [], saved = false } = this.#pending[key] ?? {};
    if (decision === pair.stored && !saved) {
      delete this.#pending[key];
    } else {
      const digits = [...crypto.getRandomValues(new Uint8Array(6))].map((each) => each.toString(16).padStart(2, "0"));
      const all = [...new Set([...pair.changes, ...changes]), (decision || "undecided")[0] + digits.join("")];
      const { names, identities, stored: replaces } = pair;
      this.#pending[key] = { names, identities, decision, replaces, changes: all, saved };
    }
    this.#keep();
  }

  get count() {
    return Object.keys(this.#pending).length;
  }

  // The text of a CSV file. It also holds choices on pairs that have left the page since.
  save() {
    this.recall();
    const rows = Object.values(this.#pending).map((choice) => {
      choice.saved = true;
      return [choice.names, choice.decision, choice.replaces, choice.changes.join(" "), choice.identities].join(",");
    });
    this.#keep();
    return [this.#page.header, ...rows, ""].join("\n");
  }
}
