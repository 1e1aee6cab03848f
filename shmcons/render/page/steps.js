// The view that steps through a run. Position k is the state after k steps; steps.py makes the data.

function stepsView(data, goTo) {
  const RECENT_REGISTERS = 3;
  const MOST_FOUND = 200;
  const ENDINGS = ["return", "decide", "kill", "cut", "stuck", "raise", "retire"];
  const MARKED = ["kill", "stop", "decide", "return", "loop"];

  const actions = data.actions.map(([kind, phrase, address, word, number, place]) => (
    { kind, phrase, address, word, number, place }
  ));
  const stepAt = (index) => actions[data.order[index]];
  const last = data.order.length;
  const seats = [...Array(data.procs).keys()];
  const names = new Map(data.regions.flatMap((region) => region.registers));
  const loopStart = data.order.findIndex((action) => actions[action].kind === "loop") + 1;

  const isCrowded = data.procs > 3;
  const history = historyChart(data, stepAt, goTo);
  let current = 0;

  // The marker of a loop is no step, so that steps have the numbers of a printed counterexample.
  const numberOf = (position) => position - (loopStart > 0 && position >= loopStart);

  // For each step: the seats in their critical sections and in operations, as bits; and whether the order
  // fails to explain it.
  const inside = new Uint32Array(last);
  const calling = new Uint32Array(last);
  const buffered = seats.map(() => 0);
  let fullest = 0;
  const marks = history.culpritAt ? [[history.culpritAt, "misfit", data.seats[history.culpritAt - 1]]] : [];
  const unexplained = new Set();
  const stored = new Map(data.initial);
  for (let index = 0, bits = 0, calls = 0; index < last; index++) {
    const { kind, address, number } = stepAt(index);
    const seat = data.seats[index];
    const bit = 1 << seat;
    if (MARKED.includes(kind)) marks.push([index + 1, kind, seat]);
    if (kind === "buffer") fullest = Math.max(fullest, ++buffered[seat]);
    if (kind === "drain") buffered[seat]--;
    if (kind === "invoke") calls |= bit;
    calling[index] = calls;
    if (kind === "respond" || kind === "kill") calls &= ~bit;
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

  const storesIn = (buffer) => buffer.map((step) => element("div", "held", `${names.get(step.address)} = ${step.word}`));

  // Narrow lanes have no room for their buffers, which then go beside them.
  function drawBuffers(holders) {
    const rows = holders.flatMap(({ buffer }, seat) => (
      buffer.length ? [element("div", "region", element("b", "", `seat ${seat}`), ...storesIn(buffer))] : []
    ));
    write(byId("buffered"), ...(rows.length ? rows : [element("p", "quiet", "All are empty.")]));
  }

  function drawHeads(position, holders) {
    const heads = holders.map(({ status, buffer }, seat) => {
      const isInside = position > 0 && (inside[position - 1] >> seat) & 1;
      const call = status === "running" && history.callOf(seat, position);
      const shown = element("span", "status", isInside ? "in the critical section" : call ? `in ${call}` : status);
      shown.title = shown.textContent;
      const head = element("div", isInside ? "head critical" : "head", element("b", "", element("span", "word", "seat "), seat), shown);
      if (data.hasBuffers && !isCrowded) {
        const stores = storesIn(buffer);
        const label = element("span", "quiet", stores.length ? `store buffer (${stores.length})` : "store buffer: empty");
        head.append(element("div", "buffer-box", label, ...stores));
      }
      return head;
    });
    byId("heads").replaceChildren(element("span", ""), ...heads);
  }

  function rowOf(index) {
    const { kind, phrase } = stepAt(index);
    const text = unexplained.has(index) ? `${phrase} (out of clock order)` : phrase;
    const cells = seats.map((seat) => {
      const cell = seat === data.seats[index] && !isCrowded ? element("div", kind, text) : element("div", "");
      cell.classList.toggle("critical", (inside[index] >> seat) & 1);
      cell.classList.toggle("calling", (calling[index] >> seat) & 1);
      cell.style.gridArea = `1 / ${seat + 2}`;
      return cell;
    });
    if (isCrowded) cells.push(across(data.seats[index], kind, text));
    const when = index === current - 1 ? "row now" : index < current ? "row" : "row future";
    const row = kind === "loop"
      ? element("div", when, element("span", ""), element("div", "loop", phrase))
      : element("div", when, element("span", "", numberOf(index + 1)), ...cells);
    row.classList.toggle("culprit", index + 1 === history.culpritAt);
    row.onclick = () => goTo(index + 1);
    return row;
  }

  // In narrow lanes a step's text runs on into its neighbours, towards the side that has more room.
  function across(seat, kind, text) {
    const isFar = 2 * seat >= data.procs;
    const made = element("p", `${kind} ${isFar ? "far" : "near"}`, text);
    made.style.gridArea = isFar ? `1 / 2 / auto / ${seat + 3}` : `1 / ${seat + 2} / auto / -1`;
    return made;
  }

  const showRow = longList(byId("lanes"), last, rowOf);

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
    } else if (!byId("find").hidden && !box.children.length) {
      box.append(element("p", "quiet", "No register that this run touches has such a name."));
    }
    reveal(box, box.querySelector(".now"));
  }

  function drawSource(step, holders) {
    const [file] = data.places[step?.place ?? holders.find(({ place }) => place !== null)?.place ?? 0];
    const lines = [...data.places.entries()].filter(([, place]) => place[0] === file).sort((a, b) => a[1][1] - b[1][1]);
    write(byId("file"), `the lines of ${file} that this run steps on`);
    byId("source").replaceChildren(...lines.map(([place, [, number, text]], index) => {
      const here = seats.filter((seat) => holders[seat].place === place);
      const marker = here.length ? `← ${here.length > 1 ? "seats" : "seat"} ${here.join(", ")}` : "";
      const body = element("div", "", element("span", "", text), element("span", "here", marker));
      const line = element("div", "line", element("span", "", number), body);
      line.classList.toggle("now", place === step?.place);
      line.classList.toggle("gap", index > 0 && lines[index - 1][1][1] !== number - 1);
      return line;
    }));
    reveal(byId("source"), byId("source").querySelector(".now"));
  }

  const root = byId("steps");
  root.style.setProperty("--procs", data.procs);
  root.style.setProperty("--gutter", `calc(${String(last).length}ch + 1.2rem)`);
  root.style.setProperty("--fullest", fullest);
  root.classList.toggle("crowded", isCrowded);
  byId("buffers").hidden = !(data.hasBuffers && isCrowded);
  byId("note").textContent = data.note ?? "";
  byId("code").hidden = !data.places.length;
  byId("find").hidden = data.regions.every((region) => region.isWhole);
  byId("find").oninput = () => goTo();

  return {
    last,
    loopStart,
    marks,
    hasHistory: !history.isEmpty,
    millisecondsApart: last > 500 ? 60 : 600,
    label: (position) => `step ${grouped(numberOf(position))} of ${grouped(numberOf(last))}`,
    draw(position) {
      const { words, touched, holders } = stateAfter(position);
      const step = position ? stepAt(position - 1) : null;
      current = position;
      if (!history.isEmpty) history.draw(position);
      drawHeads(position, holders);
      if (!byId("buffers").hidden) drawBuffers(holders);
      showRow(position - 1);
      drawRegisters(step, words, touched);
      if (data.places.length) drawSource(step, holders);
    },
  };
}
