// The operations of a run, each as a span from its call to its return, with a row for each seat.

function historyChart(data, stepAt, goTo) {
  const MOST_SHOWN = 40;

  // A span's `from` and `to` are the positions just after its call and its return. A pending one has no `to`.
  const spans = [];
  const open = new Map();
  data.seats.forEach((seat, index) => {
    const { kind, word } = stepAt(index);
    if (kind === "invoke") {
      open.set(seat, { seat, call: word, from: index + 1, to: Infinity, until: Infinity });
      spans.push(open.get(seat));
    } else if (kind === "respond" && open.has(seat)) {
      Object.assign(open.get(seat), { result: word, to: index + 1, until: index + 1 });
    } else if (kind === "kill" && open.has(seat)) {
      open.get(seat).until = index + 1; // so that its successor's calls have room in the row
    }
    if (kind === "respond" || kind === "kill") open.delete(seat);
  });
  const culprit = data.culprit !== null && spans.find((span) => span.to === data.culprit + 1);
  const isOpen = (span, position) => span.from <= position && position < span.until;

  // Of a long history, those that are open at this position and their neighbours.
  function spansAround(position) {
    const called = spans.findLastIndex((span) => span.from <= position) + 1;
    const first = Math.max(0, Math.min(called - MOST_SHOWN / 2, spans.length - MOST_SHOWN));
    return spans.filter((span, at) => (at >= first && at < first + MOST_SHOWN) || isOpen(span, position - 1));
  }

  function bar(span, position, columnOf) {
    const isPending = span.to === Infinity;
    const ending = isPending ? `, pending${span.until === Infinity ? "" : " when killed"}` : span.result ? ` → ${span.result}` : "";
    const made = element("div", "span", element("span", "", span.call + ending));
    made.classList.toggle("pending", isPending);
    made.classList.toggle("open", isOpen(span, position) || span.to === position);
    made.classList.toggle("future", position < span.from);
    made.classList.toggle("culprit", span === culprit);
    made.style.gridArea = `${span.seat + 1} / ${columnOf(span.from)} / auto / ${columnOf(span.until)}`;
    made.onclick = () => goTo(isPending ? span.from : span.to);
    return made;
  }

  if (culprit) {
    const { allowed } = data;
    const instead = allowed.length ? `The spec would have allowed ${allowed.join(" or ")}.` : "The spec allows it no result here.";
    write(byId("misfit"), `No order explains the result in red. ${instead}`);
  }

  return {
    isEmpty: !spans.length,
    callOf: (seat, position) => spans.findLast((span) => span.seat === seat && isOpen(span, position))?.call,
    draw(position) {
      const shown = spansAround(position);
      const edges = [...new Set(shown.flatMap((span) => [span.from, span.until]))].sort((a, b) => a - b);
      const columnOf = (edge) => 2 + edges.indexOf(edge);
      const labels = Array.from({ length: data.procs }, (_, seat) => element("b", "", `seat ${seat}`));
      labels.forEach((label, seat) => (label.style.gridArea = `${seat + 1} / 1`));
      const chart = byId("spans");
      chart.replaceChildren(...labels, ...shown.map((span) => bar(span, position, columnOf)));
      write(byId("which"), shown.length < spans.length ? `${shown.length} of ${grouped(spans.length)}` : "");
      reveal(chart, [...chart.querySelectorAll(".span:not(.future)")].at(-1));
      reveal(chart, chart.querySelector(".culprit.open"));
    },
  };
}
