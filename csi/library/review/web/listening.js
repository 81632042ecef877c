// The page arrives complete from Python, down to each pair's cells of the CSV. The scripts never make markup from text.
//
// Listening. Two players serve the whole page, and hold the current card's clips. A side is 0 for A and 1 for B.

const byId = (id) => document.getElementById(id);
const say = (text) => (byId("said").textContent = text);
const page = JSON.parse(document.body.dataset.page);
const cards = [...document.querySelectorAll("article")].map((element) => ({
  ...JSON.parse(element.dataset.card),
  element,
  number: element.querySelector(".number")?.textContent,
  clips: element.querySelectorAll(".clips"), // of each passage
}));
let current = null; // the card that is heard, and that keys act on

const players = [byId("A"), byId("B")];
const loaded = [null, null]; // the element whose clip each player holds
let side = 0;
let place = 0; // seconds into that side's clip

const timingOf = (card) => card.passages[card.passage];
const hasClip = (card, which) => Boolean(card.clips[card.passage].dataset["ab"[which]]);
const lengthOf = (card, which) => timingOf(card).route.at(-1)[which];
const isPlaying = () => !players[side].paused;

function clock(seconds) {
  const text = new Date(Math.round(seconds) * 1000).toISOString().slice(14, 19);
  return seconds >= 3599.5 ? `${Math.floor((seconds + 0.5) / 3600)}:${text}` : text.replace(/^0/, "");
}

// A route's points are the same moment of the song in both clips.
function across(route, from, seconds) {
  const next = route.findIndex((point, index) => index && point[from] >= seconds);
  if (next < 0) return route.at(-1)[1 - from];
  const [before, after] = [route[next - 1], route[next]];
  const share = (seconds - before[from]) / (after[from] - before[from] || 1);
  return before[1 - from] + share * (after[1 - from] - before[1 - from]);
}

function load(which) {
  const clips = current.clips[current.passage];
  if (loaded[which] === clips || !hasClip(current, which)) return;
  URL.revokeObjectURL(players[which].src);
  const bytes = Uint8Array.from(atob(clips.dataset["ab"[which]]), (letter) => letter.charCodeAt(0));
  players[which].src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
  loaded[which] = clips;
}

function pause() {
  if (isPlaying() && players[side].readyState) place = players[side].currentTime;
  players[side].pause();
}

function play() {
  if (!hasClip(current, side)) return;
  [0, 1].forEach(load);
  if (place >= lengthOf(current, side) - 0.1) place = 0;
  players[side].currentTime = place;
  players[side].play().catch((error) => error.name === "AbortError" || say("This browser cannot play the clip."));
}

function hear(which) {
  if (!hasClip(current, which)) return;
  if (which === side && isPlaying()) return pause();
  if (which !== side) {
    pause();
    place = across(timingOf(current).route, side, place);
    side = which;
  }
  play();
}

function hearPassage(passage) {
  if (passage === current.passage) return hear(side);
  pause();
  [current.passage, place] = [passage, 0];
  play();
}

function seek(to) {
  const wasPlaying = isPlaying();
  pause();
  place = Math.max(0, Math.min(to(place), lengthOf(current, side)));
  if (wasPlaying) play();
  showPlace(current);
}

function listenTo(card) {
  pause();
  const before = current;
  [current, place, side] = [card, 0, card && !hasClip(card, 0) ? 1 : 0];
  if (before) showPlace(before);
}

function showPlace(card) {
  const { route, starts, corner, scale, piece = 1, every = 1 } = timingOf(card);
  const [which, seconds] = card === current ? [side, place] : [hasClip(card, 0) ? 0 : 1, 0];
  const all = (selector) => card.element.querySelectorAll(selector);
  for (const each of all("[data-passage]")) {
    const isChosen = Number(each.dataset.passage) === card.passage;
    each.classList.toggle("chosen", isChosen);
    if (each.matches("button")) each.setAttribute("aria-pressed", isChosen);
  }
  all(".hear").forEach((button, at) =>
    button.setAttribute("aria-pressed", card === current && at === side && isPlaying())
  );
  const [slider] = all(".player input");
  if (!slider) return;
  // A long gap is heard in pieces.
  const time = clock(starts[which] + Math.floor(seconds / piece) * every + (seconds % piece));
  slider.value = (100 * seconds) / lengthOf(card, which);
  slider.setAttribute("aria-valuetext", time);
  all(".time")[0].textContent = time;
  const [dot] = all(".dot");
  dot?.setAttribute(which ? "cy" : "cx", `${corner[which] + scale[which] * seconds}%`);
  dot?.setAttribute(which ? "cx" : "cy", `${corner[1 - which] + scale[1 - which] * across(route, which, seconds)}%`);
}

function followPlayer({ target: player, type }) {
  if (!current) return;
  if (player === players[side] && loaded[side] === current.clips[current.passage]) {
    if (type === "loadedmetadata") player.currentTime = place; // not every browser can seek before it has loaded
    else if (type === "ended") place = 0;
    else if (isPlaying() && player.readyState) place = player.currentTime;
  }
  showPlace(current);
}
