// The page arrives complete from Python, down to each pair's cells of the CSV. This plays clips and shows decisions.
// It never makes markup: it only sets text and attributes.

const SKIP = 3; // seconds that an arrow key moves
const byId = (id) => document.getElementById(id);
const say = (text) => (byId("said").textContent = text); // for a screen reader
const page = JSON.parse(document.body.dataset.page);
const pairs = [...document.querySelectorAll("article")].map((card, index) => ({
  ...JSON.parse(card.dataset.pair),
  card,
  index,
  buttons: card.querySelectorAll(".hear"),
}));
let current = null;

// Decisions.

const choices = new Choices(page, () => localStorage);
const decidable = pairs.filter((pair) => pair.keys.length);
const decisionOf = (pair) => choices.shown(pair);

function recall() {
  choices.recall();
  showDecisions();
}

function decide(pair, decision) {
  if (!pair.keys.length) return;
  choices.decide(pair, decision);
  showDecisions();
  say(`Pair ${pair.index + 1}: ${decision || "undecided"}.`);
}

function showDecisions() {
  for (const pair of decidable) {
    for (const button of pair.card.querySelectorAll(".decision button")) {
      button.setAttribute("aria-pressed", button.value === decisionOf(pair));
    }
    const [note, own] = [pair.card.querySelector(".overtaken"), choices.overtaken(pair)];
    note.hidden = !own;
    note.textContent = own
      ? `You chose "${own.decision || "undecided"}", but the library has since been told "${pair.stored}". Choose again.`
      : "";
  }
  const decided = decidable.filter(decisionOf).length;
  const again = decidable.filter((pair) => choices.overtaken(pair)).length;
  byId("count").textContent = `${decided} of ${decidable.length} decided${again ? `, ${again} to choose again` : ""}`;
  byId("progress").value = decided / (decidable.length || 1);
  byId("save").disabled = !choices.count;
  byId("forgetful").hidden = !choices.forgetful;
}

function save() {
  if (!choices.count) return;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([choices.save()], { type: "text/csv;charset=utf-8" }));
  link.download = page.file;
  link.click();
  say(`Saving ${page.file}.`);
}

// Listening. Two players serve the whole page, and hold the current pair's clips. A side is 0 for A and 1 for B.

const players = [byId("A"), byId("B")];
let side = 0;
let place = 0; // seconds into that side's clip

const hasClip = (pair, which) => !pair.buttons[which].disabled;
const lengthOf = (pair, which) => pair.route.at(-1)[which];
const isPlaying = () => !players[side].paused;

// A route's points are the same moment of the song in both clips.
function across(route, from, seconds) {
  const next = route.findIndex((point, index) => index && point[from] >= seconds);
  if (next < 0) return route.at(-1)[1 - from];
  const [before, after] = [route[next - 1], route[next]];
  const share = (seconds - before[from]) / (after[from] - before[from] || 1);
  return before[1 - from] + share * (after[1 - from] - before[1 - from]);
}

function load(player, button) {
  if (player.dataset.pair === String(current.index)) return;
  URL.revokeObjectURL(player.src);
  const bytes = Uint8Array.from(atob(button.dataset.clip), (letter) => letter.charCodeAt(0));
  player.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
  player.dataset.pair = current.index;
}

function pause() {
  if (isPlaying() && players[side].readyState) place = players[side].currentTime;
  players[side].pause();
}

function play() {
  if (!hasClip(current, side)) return;
  players.forEach((player, which) => hasClip(current, which) && load(player, current.buttons[which]));
  if (place >= lengthOf(current, side) - 0.1) place = 0;
  players[side].currentTime = place;
  players[side].play().catch((error) => error.name === "AbortError" || say("This browser cannot play the clip."));
}

function turnTo(which) {
  if (which === side || !hasClip(current, which)) return;
  pause();
  place = across(current.route, side, place);
  side = which;
}

function hear(which) {
  if (!hasClip(current, which)) return;
  if (which === side && isPlaying()) return pause();
  turnTo(which);
  play();
}

function seek(to) {
  const wasPlaying = isPlaying();
  pause();
  place = Math.max(0, Math.min(to(place), lengthOf(current, side)));
  if (wasPlaying) play();
  showPlace();
}

function showPlace() {
  const { card, route, buttons, corner, scale } = current;
  const slider = card.querySelector(".player input");
  if (!slider) return;
  buttons.forEach((button, which) => button.setAttribute("aria-pressed", which === side && isPlaying()));
  card.querySelector(".play").textContent = isPlaying() ? "Pause" : "Play";
  slider.value = (100 * place) / lengthOf(current, side);
  slider.setAttribute("aria-valuetext", `${Math.round(place)} seconds into ${"AB"[side]}`);
  const dot = card.querySelector("circle");
  dot?.setAttribute(side ? "cy" : "cx", corner[side] + scale[side] * place);
  dot?.setAttribute(side ? "cx" : "cy", corner[1 - side] + scale[1 - side] * across(route, side, place));
}

function follow({ target: player, type }) {
  if (player === players[side] && player.dataset.pair === String(current.index)) {
    if (type === "loadedmetadata") player.currentTime = place; // not every browser can seek before it has loaded
    else if (type === "ended") place = 0;
    else if (isPlaying() && player.readyState) place = player.currentTime;
  }
  showPlace();
}

// Moving about.

function choose(pair) {
  if (pair === current) return;
  if (current) {
    pause();
    place = 0;
    showPlace();
    current.card.classList.remove("current");
  }
  current = pair;
  side = hasClip(pair, 0) ? 0 : 1;
  pair.card.classList.add("current");
}

function goTo(pair) {
  if (!pair) return;
  choose(pair);
  pair.card.focus({ preventScroll: true });
  pair.card.scrollIntoView({ block: "nearest" });
}

function isInView(pair) {
  const { top, bottom } = pair.card.getBoundingClientRect();
  return bottom > 2 * document.querySelector(".bar").offsetHeight && top < innerHeight;
}

function decideAndGoOn(decision) {
  decide(current, decision);
  goTo(pairs[current.index + 1]);
}

function nextUndecided() {
  const open = decidable.filter((pair) => !decisionOf(pair) || choices.overtaken(pair));
  return open.find((pair) => pair.index > current.index) ?? open[0];
}

const KEYS = {
  " ": () => hear(side),
  x: () => hear(1 - side),
  a: () => hear(0),
  b: () => hear(1),
  s: () => decideAndGoOn("same"),
  d: () => decideAndGoOn("different"),
  u: () => decide(current, ""),
  j: () => goTo(pairs[current.index + 1]),
  k: () => goTo(pairs[current.index - 1]),
  n: () => goTo(nextUndecided()),
  arrowleft: () => seek((seconds) => seconds - SKIP),
  arrowright: () => seek((seconds) => seconds + SKIP),
};

function onKey(event) {
  const isLatin = /^[ -~]/.test(event.key); // in another alphabet, a key goes by its place on the keyboard
  const key = (isLatin ? event.key : event.code.replace("Key", "")).toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (key !== "s" || event.altKey || event.shiftKey) return;
    event.preventDefault();
    return save();
  }
  const pressesControl = key === " " && event.target.matches("button, summary, [type=checkbox]");
  if (!Object.hasOwn(KEYS, key) || pressesControl || !byId("keys").checked) return;
  event.preventDefault();
  if (event.repeat && !/^(j|k|arrow.*)$/.test(key)) return; // a key that is held must not decide pair after pair
  if (!isInView(current)) {
    goTo(pairs.find(isInView) ?? current);
    if ("sdujk".includes(key)) return; // nothing is decided unseen
  }
  KEYS[key]();
}

function connect(pair) {
  const on = (selector, type, act) =>
    pair.card.querySelectorAll(selector).forEach((element, which) =>
      element.addEventListener(type, (event) => {
        const { value } = element;
        choose(pair);
        act(value, which);
        if (event.detail) pair.card.focus({ preventScroll: true }); // after a click, Space plays and presses nothing
      }),
    );
  pair.card.addEventListener("focusin", () => choose(pair));
  on(".hear", "click", (_, which) => hear(which));
  on(".play", "click", KEYS[" "]);
  on(".switch", "click", KEYS.x);
  on(".player input", "input", (percent) => seek(() => (percent / 100) * lengthOf(pair, side)));
  on(".decision button", "click", (decision) =>
    decide(pair, decision === decisionOf(pair) && !choices.overtaken(pair) ? "" : decision),
  );
}

if (pairs.length) {
  pairs.forEach(connect);
  for (const type of ["loadedmetadata", "play", "pause", "timeupdate", "ended"]) {
    players.forEach((player) => player.addEventListener(type, follow));
  }
  byId("save").addEventListener("click", save);
  addEventListener("keydown", onKey);
  addEventListener("storage", recall); // the same page in another tab
  recall();
  choose(pairs[0]);
}
