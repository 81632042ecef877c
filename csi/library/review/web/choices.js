// What a reader has changed and the library has not stored yet. This part touches no element of the page.
//
// A choice lists the ids of the changes that its reader knew of, and last its own. The page lists all that its library
// has seen, so a choice is forgotten once it is stored, and no sooner.
"use strict";

class Choices {
  // By a pair's key: its cells, ends, decision, what that replaces, changes, whether any was ever saved, and the
  // file that holds the last.
  #pending = {};
  #saves = 0; // files of this name that the browser has been given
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
      this.#saves = Number(storage.getItem(`csi-saves-${this.#page.file}`));
    });
  }

  #keep() {
    this.#withStorage((storage) => {
      storage.setItem(this.#page.id, JSON.stringify(this.#pending));
      storage.setItem(`csi-saves-${this.#page.file}`, this.#saves);
    });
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
      const { names, identities, ends, stored: replaces } = pair;
      this.#pending[key] = { names, identities, ends, decision, replaces, changes: all, saved };
    }
    this.#keep();
  }

  get count() {
    return Object.keys(this.#pending).length;
  }

  get unsaved() {
    return Object.values(this.#pending).filter((choice) => !choice.file).length;
  }

  // The one that was saved last.
  get file() {
    return Object.values(this.#pending).find((choice) => choice.file)?.file;
  }

  // Each is a "different", and then the fewest "same" that join its two recordings, or `ends`. A decision that is on
  // the page has its `pair`.
  contradictions(pairs) {
    const keys = new Set(pairs.flatMap((pair) => pair.keys));
    const elsewhere = Object.entries(this.#pending).flatMap((
      [key, choice],
    ) => (choice.ends && !keys.has(key) ? choice : []));
    const here = pairs.map((pair) => ({ ends: pair.ends, decision: this.shown(pair), pair }));
    const byEnds = new Map(
      [...this.#page.decided, ...elsewhere, ...here].map((each) => [`${[...each.ends].sort()}`, each]),
    );
    const neighbours = {};
    for (const each of [...byEnds.values()].filter(({ decision }) => decision === "same")) {
      each.ends.forEach((end, at) => (neighbours[end] ??= []).push([each.ends[1 - at], each]));
    }
    return [...byEnds.values()].flatMap((each) => {
      if (each.decision !== "different") return [];
      const chains = new Map([[each.ends[0], [each]]]);
      for (const [end, chain] of chains) {
        for (const [other, same] of neighbours[end] ?? []) if (!chains.has(other)) chains.set(other, [...chain, same]);
      }
      return chains.has(each.ends[1]) ? [chains.get(each.ends[1])] : [];
    });
  }

  // The text of a CSV file. It also holds choices on pairs that have left the page since.
  // Each file has a new name. A browser would rename the second, and the command would then read the first again.
  save() {
    this.recall();
    this.#saves += 1;
    const file = `${this.#page.file}${this.#saves > 1 ? `-${this.#saves}` : ""}.csv`;
    const rows = Object.values(this.#pending).map((choice) => {
      Object.assign(choice, { saved: true, file });
      return [choice.names, choice.decision, choice.replaces, choice.changes.join(" "), choice.identities].join(",");
    });
    this.#keep();
    return [this.#page.header, ...rows, ""].join("\n");
  }
}
