// The view that steps through a run. Position k is the state after k steps; steps.py makes the data.

function stepsView(data, goTo) {
  // What a head says in a narrow lane, of a seat that has ended or stands still.
  const BRIEFLY = {
    return: "done", decide: "done", retire: "done", cut: "cut", kill: "killed", raise: "failed", stuck: "stuck", stop: "stopped",
  };
  const MARKED = ["kill", "stop", "resume", "decide", "return", "loop"];

  const actions = data.actions.map(([kind, phrase, place, address, word, number, sets]) => (
    { kind, phrase, place, address, word, number, sets }
  ));
  const stepAt = (index) => actions[data.order[index]];
  const last = data.order.length;
  const seats = [...Array(data.procs).keys()];
  const loopStart = data.order.findIndex((action) => actions[action].kind === "loop") + 1;

  const isCrowded = data.procs > 3;
  const history = historyChart(data, stepAt, goTo);
  const panels = sidePanels(data, () => goTo());
  let current = 0;

  // The marker of a loop is no step, so that steps have the numbers of a printed counterexample.
  const numberOf = (position) => position - (loopStart > 0 && position >= loopStart);

  // For each step: the seats in critical sections and in operations, as bits.
  const inside = new Uint32Array(last);
  const calling = new Uint32Array(last);
  const [buffered, depth] = [seats.map(() => 0), seats.map(() => 0)];
  let fullest = 0;
  const marks = [];
  for (let index = 0, bits = 0, calls = 0; index < last; index++) {
    const { kind } = stepAt(index);
    const seat = data.seats[index];
    const bit = 1 << seat;
    if (MARKED.includes(kind)) marks.push([index + 1, kind, seat]);
    if (index === data.culprit) marks.push([index + 1, "misfit", seat]);
    if (data.race.includes(index)) marks.push([index + 1, "race", seat]);
    const killed = kind === "start" && marks.findLast((mark) => mark[2] === seat);
    if (killed?.[1] === "kill") killed[1] = "restart";
    if (kind === "buffer") fullest = Math.max(fullest, ++buffered[seat]);
    if (kind === "drain") buffered[seat]--;
    if (kind === "invoke") calls |= bit;
    calling[index] = calls;
    if (kind === "respond" || kind === "kill") calls &= ~bit;
    depth[seat] = kind === "kill" ? 0 : depth[seat] + (kind === "enter") - (kind === "leave");
    inside[index] = bits = depth[seat] ? bits | bit : bits & ~bit;
  }

  function stateAfter(position) {
    const words = new Map();
    const touched = new Map();
    const holders = seats.map(() => ({ latest: null, buffer: [], sections: [], place: null }));
    for (let index = 0; index < position; index++) {
      const step = stepAt(index);
      const holder = holders[data.seats[index]];
      const { kind } = step;
      if (kind === "loop") continue;
      if (step.address !== null) touched.set(step.address, index);
      if (step.sets) words.set(step.address, step);
      if (kind === "buffer") holder.buffer.push(step);
      if (kind === "drain") holder.buffer.shift();
      else holder.latest = step;
      if (kind === "enter") holder.sections.push(step.word);
      if (kind === "leave") holder.sections.splice(holder.sections.lastIndexOf(step.word), 1);
      if (kind === "kill") Object.assign(holder, { buffer: [], sections: [] });
      holder.place = step.place ?? (kind in BRIEFLY && kind !== "stuck" && kind !== "stop" ? null : holder.place);
    }
    return { words, touched, holders };
  }

  // What a seat's head says, in full and in one word.
  function statusOf({ latest, sections }, seat, position) {
    if (!latest) return ["not started", ""];
    const wait = data.locks.waits.findLast(([index, its]) => its === seat && index < position)?.[2];
    if (wait) return latest.kind === "stuck" ? [`${wait} for ever`, "stuck"] : [wait, "waits"];
    if (sections.length) return [`in the critical section ${sections.filter(Boolean).join(", ")}`.trim(), "inside"];
    if (latest.kind in BRIEFLY) return [latest.phrase, BRIEFLY[latest.kind]];
    const call = history.callOf(seat, position);
    if (data.heldUp.includes(seat) && loopStart && position >= loopStart) return [`held up for ever${call ? ` in ${call}` : ""}`, "stuck"];
    return [call ? `in ${call}` : "running", ""];
  }

  function drawHeads(position, holders) {
    const heads = holders.map((holder, seat) => {
      const [status, brief] = statusOf(holder, seat, position);
      const head = element("div", "head", element("b", "", element("span", "word", "seat "), seat), element("span", "status", status), element("span", "brief", brief));
      head.title = status;
      head.classList.toggle("critical", brief === "inside");
      head.classList.toggle("failed", ["killed", "failed", "stuck"].includes(brief));
      if (data.hasBuffers && !isCrowded) {
        const stores = panels.storesIn(holder.buffer);
        const label = element("span", "quiet", stores.length ? `store buffer (${stores.length})` : "store buffer: empty");
        head.append(element("div", "buffer-box", label, ...stores));
      }
      return head;
    });
    byId("heads").replaceChildren(element("span", ""), ...heads);
  }

  function rowOf(index) {
    const { kind, phrase } = stepAt(index);
    const cells = seats.map((seat) => {
      const cell = seat === data.seats[index] && !isCrowded ? element("div", kind, phrase) : element("div", "");
      cell.classList.toggle("critical", (inside[index] >> seat) & 1);
      cell.classList.toggle("calling", (calling[index] >> seat) & 1);
      cell.style.gridArea = `1 / ${seat + 2}`;
      return cell;
    });
    if (isCrowded) cells.push(across(data.seats[index], kind, phrase));
    const when = index === current - 1 ? "row now" : index < current ? "row" : "row future";
    const row = kind === "loop"
      ? element("div", when, element("span", ""), element("div", "loop", phrase))
      : element("div", when, element("span", "", numberOf(index + 1)), ...cells);
    row.classList.toggle("culprit", index === data.culprit || data.race.includes(index));
    row.classList.toggle("linked", data.links[current - 1]?.includes(index) ?? false);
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

  const root = byId("steps");
  root.style.setProperty("--procs", data.procs);
  root.style.setProperty("--gutter", `calc(${String(last).length}ch + 1.2rem)`);
  root.style.setProperty("--fullest", fullest);
  root.classList.toggle("crowded", isCrowded);
  byId("buffers").hidden = !(data.hasBuffers && isCrowded);
  byId("note").textContent = data.note ?? "";

  return {
    last,
    loopStart,
    marks,
    hasHistory: !history.isEmpty,
    millisecondsApart: last > 500 ? 60 : 600,
    label: (position) => `step ${grouped(numberOf(position))} of ${grouped(numberOf(last))}`,
    draw(position) {
      const state = stateAfter(position);
      current = position;
      if (!history.isEmpty) history.draw(position);
      root.style.setProperty("--chart", `${byId("spans").offsetHeight}px`);
      drawHeads(position, state.holders);
      showRow(position - 1);
      panels.draw(position, position ? stepAt(position - 1) : null, state);
    },
  };
}
