// The keys, the buttons and the slider, which drive whichever view is shown.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const scheme = () => document.documentElement.style.colorScheme || (prefersDark.matches ? "dark" : "light");
const views = {};
let view = null;
let timer = null;

function draw(position = view.position) {
  view.position = Math.max(0, Math.min(position, view.last));
  byId("slider").value = view.position;
  byId("position").textContent = view.label(view.position);
  write(byId("said"));
  view.draw(view.position, timer !== null);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

// With no position, it draws the same one again.
function goTo(position) {
  if (position === undefined) return view && draw();
  pause();
  view.hasMoved = true;
  draw(position);
  fillScreen();
}

// On a small screen the steps take all of it, and the header scrolls away.
function fillScreen() {
  if (view === views.steps) scrollTo(0, document.body.scrollHeight);
}

function layOut() {
  drawMarks(view, goTo);
  document.body.style.setProperty("--controls", `${byId("controls").offsetHeight}px`);
  view.layOut?.();
}

// A lasso goes round again.
const next = () => (view.position === view.last && view.loopStart ? view.loopStart : view.position) + 1;

function play() {
  if (timer !== null) return pause();
  if (!view.hasMoved || next() > view.last) draw(0); // a heat map opens in the middle of its run
  view.hasMoved = true;
  fillScreen();
  byId("play").textContent = "Pause";
  timer = setInterval(() => (next() > view.last ? pause() : draw(next())), view.millisecondsApart);
}

function show(name) {
  view = views[name];
  for (const each in views) {
    byId(each).hidden = each !== name;
    byId(`show-${each}`).setAttribute("aria-pressed", each === name);
  }
  byId("history").hidden = !view.hasHistory;
  byId("slider").max = view.last;
  byId("position").style.minWidth = `${0.9 * view.label(view.last).length}ch`; // or the slider would move under the hand
  byId("position").textContent = view.label(view.last);
  pause();
  layOut();
  draw(view.position ?? view.start ?? 0);
}

const moves = {
  first: () => goTo(0),
  back: () => goTo(view.position - 1),
  forward: () => goTo(next()),
  last: () => goTo(view.last),
  play,
};
const leap = () => Math.max(10, Math.round(view.last / 50));
const keys = {
  Home: moves.first,
  End: moves.last,
  ArrowLeft: moves.back,
  ArrowUp: moves.back,
  ArrowRight: moves.forward,
  ArrowDown: moves.forward,
  PageUp: () => goTo(view.position - leap()),
  PageDown: () => goTo(view.position + leap()),
  " ": play,
  h() {
    if (!views.heat) return;
    show("heat");
    byId("worst").click();
  },
};

function press(event) {
  if (event.target === byId("find") && ["Enter", "Escape"].includes(event.key)) return event.target.blur();
  const isTheirs = event.target.matches(`input[type=search], select${event.key === " " ? ", button" : ""}`);
  const move = keys[event.key] ?? keys[event.key.toLowerCase()];
  if (!move || isTheirs || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  move();
}

byId("scheme").onclick = () => {
  document.documentElement.style.colorScheme = scheme() === "dark" ? "light" : "dark";
  goTo();
};
prefersDark.onchange = () => goTo();

for (const line of document.querySelectorAll("header h1, header p")) write(line, line.textContent);
const run = await unpack(byId("data").textContent).json();
if (run.steps) views.steps = stepsView(run.steps, goTo);
if (run.heat) views.heat = await heatView(run.heat, goTo);
const shown = Object.keys(views);
if (shown.length) {
  for (const name of shown) {
    Object.assign(byId(`show-${name}`), { hidden: shown.length < 2, onclick: () => show(name) });
  }
  for (const id in moves) byId(id).onclick = moves[id];
  byId("slider").oninput = (event) => goTo(event.target.valueAsNumber);
  byId("controls").hidden = false;
  addEventListener("keydown", press);
  // A click gives the keys to the page and not to the button, so that Space still plays.
  for (const button of document.querySelectorAll("button")) {
    button.onmousedown = (event) => {
      event.preventDefault();
      document.activeElement.blur();
      window.focus();
    };
  }
  addEventListener("resize", () => {
    layOut();
    goTo();
  });
  show(shown[0]);
}
document.body.dataset.ready = "";
