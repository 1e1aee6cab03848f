// The marks under the slider, and their key. `view.marks` has [position, kind, seat] for each, in order.

function drawMarks(view, goTo) {
  const NAMES = {
    kill: "killed", restart: "restarted", stop: "stopped", resume: "resumed", decide: "decided", return: "returned",
    misfit: "wrong result", race: "data race", loop: "loop",
  };
  const kinds = Object.keys(NAMES).filter((kind) => view.marks.some((mark) => mark[1] === kind));
  write(byId("key"), ...kinds.map((kind) => element("span", "", element("i", `mark ${kind}-mark`), NAMES[kind])));
  const box = byId("marks");
  const [width, size] = [box.clientWidth, 0.8 * rem()];

  // Neighbours of one kind share a mark. One that would cover another goes in a lower row.
  const groups = [];
  const latest = {};
  const rowEnds = [];
  for (const [position, kind, seat] of view.marks) {
    const x = (width * position) / Math.max(1, view.last);
    if (!latest[kind] || x - latest[kind].x >= size) {
      const row = [...rowEnds, 0].findIndex((end) => end <= x);
      rowEnds[row] = kind === "loop" ? Infinity : x + size;
      groups.push((latest[kind] = { position, kind, x, row, seats: new Set() }));
    }
    latest[kind].seats.add(seat);
  }

  box.style.height = `${size * Math.max(1, rowEnds.length)}px`;
  box.replaceChildren(...groups.map(({ position, kind, x, row, seats }) => {
    const mark = element("i", `mark ${kind}-mark`);
    mark.style.cssText = `left: ${x}px; top: ${size * row}px`;
    mark.title = kind === "loop" ? "These steps repeat for ever" : `${seatsNamed([...seats])}: ${NAMES[kind]}`;
    mark.onclick = () => {
      goTo(position);
      write(byId("said"), mark.title); // a finger brings up no title
    };
    return mark;
  }));
}
