// The view that steps through a run. Position k is the state after k steps; steps.py makes the data.

function stepsView(data, goTo) {
  const ROWS_AROUND = 40;
  const RECENT_REGISTERS = 3;
  const MOST_FOUND = 200;
  const ENDINGS = ["return", "decide", "kill", "cut", "stuck", "raise"];

  const actions = data.actions.map(([kind, phrase, address, word, number, place]) => (
    { kind, phrase, address, word, number, place }
  ));
  const stepAt = (index) => actions[data.order[index]];
  const last = data.order.length;
  const seats = [...Array(data.procs).keys()];
  const names = new Map(data.regions.flatMap((region) => region.registers));
  const loopStart = data.order.findIndex((action) => actions[action].kind === "loop") + 1;

  // The marker of a loop is no step, so that steps have the numbers of a printed counterexample.
  const numberOf = (position) => position - (loopStart > 0 && position >= loopStart);

  // For each step: the seats in their critical sections, as bits; and whether the order fails to explain it.
  const inside = new Uint32Array(last);
  const unexplained = new Set();
  const stored = new Map(data.initial);
  for (let index = 0, bits = 0; index < last; index++) {
    const { kind, address, number } = stepAt(index);
    const bit = 1 << data.seats[index];
    if (kind === "enter") bits |= bit;
    if (kind === "leave" || kind === "kill") bits &= ~bit;
    inside[index] = bits;
    if (data.isOrdered) continue;
    if (kind === "store" || kind === "atomic") stored.set(address, number);
    if (kind === "load" && number !== "?" && number !== (stored.get(address) ?? "0")) unexplained.add(index);
  }

  function stateAfter(position) {
    const words = new Map();
    const touched = new Map();
    const holders = seats.map(() => ({ status: "not started", buffer: [], place: null }));
    for (let index = 0; index < position; index++) {
      const step = stepAt(index);
      const holder = holders[data.seats[index]];
      const { kind } = step;
      if (kind === "loop") continue;
      if (step.address !== null) touched.set(step.address, index);
      if (kind === "store" || kind === "drain" || kind === "atomic") words.set(step.address, step);
      if (kind === "buffer") holder.buffer.push(step);
      if (kind === "drain") holder.buffer.shift();
      else holder.status = ENDINGS.includes(kind) || kind === "stop" ? step.phrase : "running";
      if (kind === "kill") holder.buffer = [];
      holder.place = step.place ?? (ENDINGS.includes(kind) && kind !== "stuck" ? null : holder.place);
    }
    return { words, touched, holders };
  }

  function drawHeads(position, holders) {
    const heads = holders.map(({ status, buffer }, seat) => {
      const isInside = position > 0 && (inside[position - 1] >> seat) & 1;
      const shown = element("span", "status", isInside ? "in the critical section" : status);
      shown.title = shown.textContent;
      const head = element("div", isInside ? "head critical" : "head", element("b", "", `seat ${seat}`), shown);
      if (data.hasBuffers) {
        const stores = buffer.map((step) => element("div", "", `${names.get(step.address)} = ${step.word}`));
        const label = element("span", "quiet", stores.length ? `store buffer (${stores.length})` : "store buffer is empty");
        head.append(element("div", "buffer-box", label, ...stores));
      }
      return head;
    });
    byId("heads").replaceChildren(element("span", ""), ...heads);
  }

  function rowOf(index, position) {
    const { kind, phrase } = stepAt(index);
    const text = unexplained.has(index) ? `${phrase} (out of clock order)` : phrase;
    const cells = seats.map((seat) => {
      const cell = seat === data.seats[index] ? element("div", kind, text) : element("div", "");
      cell.classList.toggle("far", 2 * seat >= data.procs);
      cell.classList.toggle("critical", (inside[index] >> seat) & 1);
      return cell;
    });
    const when = index === position - 1 ? "row now" : index < position ? "row" : "row future";
    const row = kind === "loop"
      ? element("div", when, element("span", ""), element("div", "loop", phrase))
      : element("div", when, element("span", "", numberOf(index + 1)), ...cells);
    row.title = text;
    row.onclick = () => goTo(index + 1);
    return row;
  }

  function drawLanes(position) {
    const lanes = byId("lanes");
    const rows = [];
    for (let index = Math.max(0, position - ROWS_AROUND); index < Math.min(last, position + ROWS_AROUND); index++) {
      rows.push(rowOf(index, position));
    }
    lanes.replaceChildren(...rows);
    lanes.scrollTop = (lanes.querySelector(".now")?.offsetTop ?? 0) - 0.6 * lanes.clientHeight;
  }

  function registersToShow(region, touched) {
    const wanted = byId("find").value.trim().toLowerCase();
    if (wanted) return region.registers.filter(([, name]) => name.toLowerCase().includes(wanted)).slice(0, MOST_FOUND);
    if (region.isWhole) return region.registers;
    return region.registers
      .filter(([address]) => touched.has(address))
      .sort(([a], [b]) => touched.get(b) - touched.get(a))
      .slice(0, RECENT_REGISTERS)
      .sort(([a], [b]) => a - b);
  }

  function drawRegisters(step, words, touched) {
    const box = byId("registers");
    box.replaceChildren(...data.regions.flatMap((region) => {
      const cards = registersToShow(region, touched).map(([address, name, initial]) => {
        const word = element("b", "", words.get(address)?.word ?? initial);
        const card = element("div", address === step?.address ? "register now" : "register", element("span", "", name), word);
        if (words.has(address)) card.title = `The word is ${words.get(address).number}`;
        return card;
      });
      return cards.length ? [element("div", "region", ...cards)] : [];
    }));
    if (!byId("find").hidden && !byId("find").value.trim()) {
      box.append(element("p", "quiet", "A large region shows the registers that were accessed last."));
    }
    reveal(box, box.querySelector(".now"));
  }

  function drawSource(step, holders) {
    const [file] = data.places[step?.place ?? holders.find(({ place }) => place !== null)?.place ?? 0];
    const lines = [...data.places.entries()].filter(([, place]) => place[0] === file).sort((a, b) => a[1][1] - b[1][1]);
    byId("file").textContent = `the lines of ${file} that this run steps on`;
    byId("source").replaceChildren(...lines.map(([place, [, number, text]], index) => {
      const here = seats.filter((seat) => holders[seat].place === place);
      const marker = here.length ? `← ${here.length > 1 ? "seats" : "seat"} ${here.join(", ")}` : "";
      const line = element("div", "line", ...[number, text, marker].map((part) => element("span", "", part)));
      line.classList.toggle("now", place === step?.place);
      line.classList.toggle("gap", index > 0 && lines[index - 1][1][1] !== number - 1);
      return line;
    }));
    reveal(byId("source"), byId("source").querySelector(".now"));
  }

  const root = byId("steps");
  root.style.setProperty("--procs", data.procs);
  root.style.setProperty("--gutter", `calc(${String(last).length}ch + 1.2rem)`);
  root.classList.toggle("crowded", data.procs > 3);
  byId("note").textContent = data.note ?? "";
  byId("code").hidden = !data.places.length;
  byId("find").hidden = data.regions.every((region) => region.isWhole);
  byId("find").oninput = () => goTo();

  return {
    last,
    loopStart,
    millisecondsApart: last > 500 ? 60 : 600,
    label: (position) => `step ${grouped(numberOf(position))} of ${grouped(numberOf(last))}`,
    draw(position) {
      const { words, touched, holders } = stateAfter(position);
      const step = position ? stepAt(position - 1) : null;
      drawHeads(position, holders);
      drawLanes(position);
      drawRegisters(step, words, touched);
      if (data.places.length) drawSource(step, holders);
    },
  };
}
