// What the views share. The scripts of this folder are joined into one module.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en");
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

// "a, b and 3 more"
function some(items, most) {
  const rest = items.length - most;
  return items.slice(0, most).join(", ") + (rest > 0 ? ` and ${grouped(rest)} more` : "");
}

const seatsNamed = (seats, most = 16) => `${seats.length > 1 ? "seats" : "seat"} ${some(seats.toSorted((a, b) => a - b), most)}`;

// A phrase in a right-to-left script. Left alone, it would pull the numbers after it to its left. It runs on
// through its own punctuation, but not through the quotes and brackets that keep two values apart.
const LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]";
const BETWEEN = String.raw`(?:[\s\d\p{Cf}\p{Pd},.:;!?…_/%«»]+|['"])`;
const WORDS = `${LETTER}+(?:${BETWEEN}${LETTER}+)*`;
const RIGHT_TO_LEFT = new RegExp(String.raw`(${WORDS}(?: ?\(${WORDS}\)(?:${BETWEEN}${WORDS})?)*[.!?…]*)`, "u");

function isolated(text) {
  const isolate = (words) => Object.assign(document.createElement("bdi"), { textContent: words });
  return text.split(RIGHT_TO_LEFT).map((part, at) => (at % 2 ? isolate(part) : part));
}

// Strings become text nodes, so nothing from a run is ever read as markup.
function write(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (typeof child === "string" ? isolated(child) : child)));
  return parent;
}

function element(tag, className, ...children) {
  return write(Object.assign(document.createElement(tag), { className }), ...children);
}

// Unlike scrollIntoView, this never moves a notebook that holds the page.
function reveal(box, child) {
  if (!child) return;
  const [inner, outer] = [child, box].map((each) => each.getBoundingClientRect());
  const shift = (start, length, room) => (start < 0 || start + length > room ? start - Math.max(0, room - length) / 2 : 0);
  box.scrollTop += shift(inner.top - outer.top, inner.height, box.clientHeight);
  box.scrollLeft += shift(inner.left - outer.left, inner.width, box.clientWidth);
}

function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}
