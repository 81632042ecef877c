// Keys and presses.

const SKIP = 3; // seconds that an arrow key moves

function decideAndGoOn(decision) {
  decide(current, decision);
  goTo(cardsAfter(current).find((card) => card.keys.length && isShown(card)));
}

function nextUndecided() {
  const open = pairs.filter(isOpen);
  if (!open.length) say(`Every ${page.noun} is decided.`);
  goTo(cardsAfter(current).find((card) => open.includes(card)) ?? open[0]);
}

const ANYWHERE = { u: undo, n: nextUndecided };
const LISTENING = {
  " ": () => hear(side),
  x: () => hear(1 - side),
  a: () => hear(0),
  b: () => hear(1),
  arrowleft: () => seek((seconds) => seconds - SKIP),
  arrowright: () => seek((seconds) => seconds + SKIP),
};
const ON_A_CARD = {
  ...LISTENING,
  s: () => decideAndGoOn("same"),
  d: () => decideAndGoOn("different"),
  t: () => decide(current, ""),
  j: () => goTo(cardsAfter(current).find(isShown)),
  k: () => goTo(cardsBefore(current).find(isShown)),
};
const WITH_CONTROL = { s: save, z: undo };

function onKey(event) {
  const isLatin = /^[ -~]/.test(event.key); // in another alphabet, a key goes by its place on the keyboard
  const key = (isLatin ? event.key : event.code.replace("Key", "")).toLowerCase();
  const withControl = event.ctrlKey || event.metaKey;
  if (event.altKey || (withControl && event.shiftKey) || !(withControl || byId("keys").checked)) return;
  if (scrollY !== scrolledTo || !(current && inView(current))) followView(); // the page may still be scrolling
  const act = withControl ? WITH_CONTROL[key] : (ANYWHERE[key] ?? ON_A_CARD[key]);
  if (!act || !cards.length || (key === " " && document.activeElement.matches("button, summary, [type=checkbox]"))) {
    return;
  }
  event.preventDefault();
  if (event.repeat && !/^(j|k|arrow.*)$/.test(key)) return; // a key that is held must not decide pair after pair
  if (!current && !withControl && key in ON_A_CARD) {
    goTo(nextBelow());
    if (!current || !(key in LISTENING)) return; // nothing is decided unseen
  }
  act();
}

function onClick({ target, detail: clicks }) {
  const card = cards.find((each) => each.element.contains(target));
  const control = target.closest("button, summary, input, a, [data-passage]");
  if (card) choose(card);
  if (clicks && control) control.blur(); // after a click, Space plays and presses nothing
  if (!control || (clicks > 1 && control.id !== "undo")) return; // a double click counts once
  if (control.matches(".hear")) hear([...card.element.querySelectorAll(".hear")].indexOf(control));
  else if (control.matches("[data-passage]")) hearPassage(Number(control.dataset.passage));
  else if (control.matches(".decision button")) decide(card, control.value);
  else if (control.id === "filter") filter(control.getAttribute("aria-pressed") === "false");
  else if (control.id === "undo") undo();
  else if (control.id === "save") save();
}

// A link to a card makes it current, even if it is folded or filtered away.
function onLink(event) {
  const href = event.target.closest("a")?.getAttribute("href");
  const card = cards.find((each) => href === `#${each.element.id}`);
  if (href?.startsWith("#") && !card && byId(href.slice(1)).hidden) filter(false);
  if (!card) return;
  event.preventDefault();
  goTo(card);
}

for (const card of cards) {
  card.element.addEventListener("focusin", () => choose(card));
  card.element.querySelector(".player input")?.addEventListener("input", ({ target: { value } }) => {
    choose(card);
    seek(() => (value / 100) * lengthOf(card, side));
  });
  showPlace(card);
}
for (const type of ["loadedmetadata", "play", "pause", "timeupdate", "ended"]) {
  players.forEach((player) => player.addEventListener(type, followPlayer));
}
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("click", onLink);
addEventListener("scroll", followView);
addEventListener("resize", followView);
addEventListener("toggle", followView, true);
addEventListener("beforeunload", (event) => choices.forgetful && choices.unsaved && event.preventDefault());
addEventListener("storage", () => {
  choices.recall(); // the same page is open in another tab
  showDecisions();
});
showDecisions();
followView();
