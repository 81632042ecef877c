// Moving about. The current card is the one that the reader is looking at, so it follows as the page scrolls.

const ENOUGH = 0.75; // of the current card in view, for it to stay so
const LEAST = 0.5; // of another card, for it to take over
let bestView = 0; // the most of the current card that has been in view
let scrolledTo = 0; // when that was last worked out

const isShown = (card) => !card.element.closest("[hidden], details:not([open])");

// How much of a card can be seen. One that fills the window counts as whole.
function inView(card) {
  if (!isShown(card)) return 0;
  const { top, bottom, height } = card.element.getBoundingClientRect();
  const floor = innerHeight - byId("bar").offsetHeight;
  return Math.max(0, Math.min(bottom, floor) - Math.max(top, 0)) / Math.min(height, floor);
}

function choose(card) {
  if (card !== current) {
    if (current?.element.contains(document.activeElement)) document.activeElement.blur();
    current?.element.classList.remove("current");
    card?.element.classList.add("current");
    listenTo(card);
  }
  bestView = card ? inView(card) : 0;
}

function mostInView() {
  const shares = cards.map((card) => Math.min(0.99, inView(card))); // of several whole ones, the first
  const most = Math.max(...shares);
  return most >= LEAST ? cards[shares.indexOf(most)] : null;
}

// A card that was pressed while it was barely in view stays current, until it is scrolled further out.
function followView() {
  const share = current ? inView(current) : 0;
  scrolledTo = scrollY;
  if (share && share >= Math.min(ENOUGH, bestView - 0.02)) bestView = Math.max(bestView, share);
  else choose(mostInView());
}

function goTo(card) {
  if (!card) return;
  for (let each = card.element; each; each = each.parentElement) {
    each.hidden = false;
    if (each.matches("details")) each.open = true;
  }
  document.documentElement.style.scrollPaddingBottom = `${byId("bar").offsetHeight + 16}px`;
  card.element.scrollIntoView({ block: "nearest" });
  choose(card);
  card.element.focus({ preventScroll: true });
}

const cardsAfter = (card) => cards.slice(cards.indexOf(card) + 1);
const cardsBefore = (card) => cards.slice(0, cards.indexOf(card)).reverse();

// For a key that is pressed while no card is in view.
function nextBelow() {
  const shown = cards.filter(isShown);
  return shown.find((card) => card.element.getBoundingClientRect().top >= 0) ?? shown.at(-1);
}
