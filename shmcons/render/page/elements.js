// What the views share. The scripts of this folder are joined into one module.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en");
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

// Strings become text nodes, so nothing from a run is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Unlike scrollIntoView, this never moves a notebook that holds the page.
function reveal(box, child) {
  if (!child) return;
  const top = child.getBoundingClientRect().top - box.getBoundingClientRect().top;
  if (top < 0 || top + child.offsetHeight > box.clientHeight) {
    box.scrollTop += top - (box.clientHeight - child.offsetHeight) / 2;
  }
}

function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}
