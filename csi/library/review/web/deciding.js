// Deciding, undoing and saving, and everything on the page that depends on a decision.

const choices = new Choices(page, () => localStorage);
const pairs = cards.filter((card) => card.keys.length); // those that can be decided
const changes = []; // of this visit, each with the decision that it replaced
const WORDS = { same: "same song", different: "different", "": "undecided" };

const isOpen = (pair) => Boolean(choices.overtaken(pair)) || !(choices.shown(pair) || pair.implied);
const nameOf = (pair) => (pair.number ? `${page.noun} ${pair.number}` : "this pair");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const counted = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

function decide(pair, decision) {
  if (!pair.keys.length) return say("There is nothing to decide here.");
  const before = choices.shown(pair);
  if (decision !== before) changes.push({ pair, before, decision });
  choices.decide(pair, decision);
  showDecisions();
  say(`${capital(nameOf(pair))}: ${WORDS[decision]}.`);
}

function undo() {
  if (!changes.length) return say("There is nothing to undo.");
  const { pair, before, decision } = changes.pop();
  choices.decide(pair, before);
  showDecisions();
  say(`Undid “${WORDS[decision]}” on ${nameOf(pair)}. It is “${WORDS[before]}” again.`);
  goTo(pair);
}

function save() {
  if (!choices.count) return;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([choices.save()], { type: "text/csv;charset=utf-8" }));
  link.download = choices.file;
  link.click();
  showDecisions();
  say("");
}

// A pair stays in view when it is decided, so that nothing moves under the reader's hand.
function filter(isOn) {
  byId("filter").setAttribute("aria-pressed", isOn);
  document.body.classList.toggle("filtered", isOn);
  for (const card of cards) card.element.hidden = isOn && !(card.keys.length && isOpen(card));
  for (const part of document.querySelectorAll("section, .fold")) {
    part.hidden = isOn && !part.querySelector("article:not([hidden])");
    if (isOn && part.matches(".fold")) part.open = true;
  }
  const open = pairs.filter(isOpen);
  byId("none-open").hidden = !isOn || open.length > 0;
  say(isOn ? `Showing ${counted(open.length, `undecided ${page.noun}`)}.` : "");
  goTo(isOn ? open[0] : current);
  followView();
}

function verdictOf(card) {
  const decision = card.keys.length && choices.shown(card);
  if (!decision) return card.finding;
  const who = decision === card.stored ? "Decided" : "You said";
  return { words: `${who}: ${WORDS[decision]}`, tone: decision === "same" ? "yes" : "no" };
}

function agreesWithAnswer(pair) {
  const wasSame = pair.stored ? pair.stored === "same" : pair.finding.tone === "yes";
  return wasSame === (verdictOf(pair).tone === "yes");
}

function showVerdict(within, { words, tone }) {
  const verdict = within.querySelector(".verdict");
  [verdict.textContent, verdict.className] = [words, `verdict ${tone}`];
}

function showPair(pair, contradiction) {
  const [decision, own] = [choices.shown(pair), choices.overtaken(pair)];
  for (const button of pair.element.querySelectorAll(".decision button")) {
    if (button.value) button.setAttribute("aria-pressed", button.value === decision);
    else button.disabled = !decision && !own;
  }
  showVerdict(pair.element, verdictOf(pair));
  const note = pair.element.querySelector(".trouble");
  note.hidden = !(own || contradiction);
  note.textContent = own
    ? `You said “${WORDS[own.decision]}”, but the library has since been told “${WORDS[pair.stored]}”. Choose again.`
    : contradiction && told(contradiction, nameOf).join("");
  const segment = document.querySelector(`.timeline [href="#${pair.element.id}"]`);
  segment?.setAttribute("class", verdictOf(pair).tone === "no" ? "rejected" : "song");
}

// A query's verdict counts the matches that the limit left out, too.
function showQuery(section) {
  const own = cards.filter((card) => section.contains(card.element));
  const titles = own.filter((card) => verdictOf(card).tone === "yes").map((card) => card.title);
  titles.push(...JSON.parse(section.dataset.unheard));
  const none = own.map(verdictOf).find(({ tone }) => tone === "doubt") ?? { words: "No match", tone: "no" };
  for (const each of document.querySelectorAll(`[data-verdict-of="${section.id}"]`)) {
    showVerdict(each, titles.length ? { words: counted(titles.length, "match", "matches"), tone: "yes" } : none);
    each.querySelector(".best")?.replaceChildren(titles[0] ?? "");
  }
}

// The parts of a sentence, in which `name` gives each pair's words or link.
function told([different, ...same], name) {
  const one = (each) => (each.pair ? name(each.pair) : "a decision made elsewhere");
  const joined = same.flatMap((each, at) => [at ? (at === same.length - 1 ? " and " : ", ") : "", one(each)]);
  const verb = same.length > 1 ? "make" : "makes";
  return ["Contradiction: ", one(different), " says different, but ", ...joined, ` ${verb} them the same song.`];
}

function showContradictions([first, ...others]) {
  const link = (pair) =>
    Object.assign(document.createElement("a"), { href: `#${pair.element.id}`, text: nameOf(pair) });
  const more = others.length ? ` There ${others.length > 1 ? "are" : "is"} ${others.length} more.` : "";
  const parts = first ? [...told(first, link), " Change one, or the library will refuse them all.", more] : [];
  byId("contradiction").replaceChildren(...parts);
}

function showDecisions() {
  const contradictions = choices.contradictions(pairs);
  const holding = (pair) => contradictions.find((chain) => chain.some((each) => each.pair === pair));
  pairs.forEach((pair) => showPair(pair, holding(pair)));
  document.querySelectorAll("[data-unheard]").forEach(showQuery);
  showContradictions(contradictions);

  const { count, unsaved, file } = choices;
  const again = pairs.filter((pair) => choices.overtaken(pair)).length;
  const decided = pairs.length - pairs.filter(isOpen).length;
  byId("count").textContent = `${decided} of ${pairs.length} decided${again ? `, ${again} to choose again` : ""}.`;
  byId("unsaved").textContent = unsaved
    ? `${counted(unsaved, "unsaved change")}.`
    : count
    ? "All saved."
    : "Nothing to save.";
  byId("bar").classList.toggle("unsaved", unsaved > 0);
  byId("next").hidden = !count || unsaved > 0 || contradictions.length > 0;
  byId("next").querySelector("code").textContent = `${page.command} ~/Downloads/${file}`;
  byId("save").disabled = !count;
  byId("undo").disabled = !changes.length;
  byId("stale").hidden = pairs.every(agreesWithAnswer);
  byId("forgetful").hidden = !choices.forgetful;
}
