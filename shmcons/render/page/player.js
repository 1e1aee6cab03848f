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
  view.draw(view.position);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

// With no position, it draws the same one again.
function goTo(position) {
  if (position !== undefined) pause();
  if (view) draw(position);
}

// A lasso goes round again.
const next = () => (view.position === view.last && view.loopStart ? view.loopStart : view.position) + 1;

function play() {
  if (timer !== null) return pause();
  if (next() > view.last) draw(0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (next() > view.last ? pause() : draw(next())), view.millisecondsApart);
}

function show(name) {
  view = views[name];
  for (const each in views) {
    byId(each).hidden = each !== name;
    byId(`show-${each}`).setAttribute("aria-pressed", each === name);
  }
  byId("slider").max = view.last;
  view.layOut?.();
  goTo(view.position ?? view.start ?? 0);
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
  // A click leaves the focus where it was, so that Space still plays.
  for (const button of document.querySelectorAll("button")) {
    button.onmousedown = (event) => {
      event.preventDefault();
      window.focus();
    };
  }
  addEventListener("resize", () => {
    view.layOut?.();
    goTo();
  });
  show(shown[0]);
}
document.body.dataset.ready = "";
