// The view that plays a run as a heat map. A position is a frame; heat.py makes the data.

async function heatView(data, goTo) {
  const MOST_LISTED = 12;
  // From few accesses to many. Each ramp starts near its scheme's background.
  const RAMPS = {
    light: [[254, 227, 145], [254, 153, 41], [214, 57, 38], [128, 15, 70], [40, 5, 45]],
    dark: [[78, 32, 84], [160, 45, 90], [232, 90, 48], [252, 175, 50], [255, 250, 190]],
  };

  const counts = new Uint32Array(await unpack(data.counts).arrayBuffer());
  const pending = new Int32Array(await unpack(data.pending).arrayBuffer());
  const frames = data.times.length;
  const cells = counts.length / frames;
  for (let at = cells; at < counts.length; at++) counts[at] += counts[at - cells]; // now each is "so far"

  const maps = heatMaps(data, counts, new Int32Array(await unpack(data.hottest).arrayBuffer()));
  const isRecent = () => byId("window").value === "recent";
  let frame = 0;
  let pointed = null;

  // [address, seats] for each register that has a queue, the longest first.
  function queuesAt(at) {
    const queues = new Map();
    data.seats.forEach((seat, attempt) => {
      const address = pending[at * data.seats.length + attempt];
      if (address >= 0) (queues.get(address) ?? queues.set(address, []).get(address)).push(seat);
    });
    return [...queues].sort((a, b) => b[1].length - a[1].length || a[0] - b[0]);
  }

  function drawQueues(queues) {
    const listed = queues.slice(0, MOST_LISTED).map(([address, seats]) => (
      element("div", "", element("b", "", seats.length), element("code", "", maps.nameAt(address)), element("p", "quiet", seatsNamed(seats)))
    ));
    const rest = queues.length - listed.length;
    write(byId("queues"), ...listed, rest ? element("p", "more quiet", `and ${grouped(rest)} more`) : listed.length ? "" : "Nothing is pending.");
    write(byId("pending"), queues.length ? grouped(queues.length) : "");
    // Where the page scrolls it must not get shorter, or it would jump.
    byId("waiting").style.setProperty("--tallest", `${byId("waiting").getBoundingClientRect().height}px`);
  }

  maps.onPoint = (register) => {
    pointed = register;
    byId("pointed").className = "answer";
    write(byId("pointed"), maps.describe(register, frame, isRecent(), queuesAt(frame)));
  };

  const curve = byId("curve");
  const top = data.procs; // the longest there can be, so that two runs of one size can be compared
  const axis = top % 2 ? [`n = ${grouped(top)}`, "0"] : [`n = ${grouped(top)}`, grouped(top / 2), "0"];
  write(byId("axis"), ...axis.map((label) => element("span", "", label)));
  curve.setAttribute("viewBox", `0 0 ${frames - 1} ${top}`);
  const points = data.times.map((_, at) => `${at},${top - (queuesAt(at)[0]?.[1].length ?? 0)}`);
  curve.firstChild.setAttribute("d", `M0,${top}L${points.join("L")}V${top}`);
  curve.onclick = (event) => {
    const { left, width } = curve.getBoundingClientRect();
    goTo(Math.round(((frames - 1) * (event.clientX - left)) / width));
  };
  write(byId("worst"), `Jump to the worst hot spot: ${grouped(data.worst.queue)} on ${maps.nameAt(data.worst.address)}`);
  byId("worst").onclick = () => goTo(data.worst.frame);
  byId("window").onchange = () => goTo();

  return {
    last: frames - 1,
    start: data.worst.frame,
    marks: data.marks,
    millisecondsApart: frames > 60 ? 70 : 400,
    layOut: maps.layOut,
    label: (at) => `${data.times[at]} of ${data.times[frames - 1]} ${data.unit}`,
    draw(position, isPlaying) {
      frame = position;
      const ramp = RAMPS[scheme()];
      const queues = queuesAt(frame);
      maps.paint(frame, isRecent(), ramp);
      const [longest] = maps.drawBubbles(queues);
      if (frame === data.worst.frame && !isPlaying) reveal(byId("maps"), longest);
      drawQueues(queues);
      write(byId("longest"), `${grouped(queues[0]?.[1].length ?? 0)} of ${grouped(top)} processes`);
      if (pointed) maps.onPoint(pointed);
      byId("most").textContent = `${grouped(Math.round(maps.top(isRecent())))} (log scale)`;
      byId("legend").children[1].style.background = `linear-gradient(to right, ${ramp.map((colour) => `rgb(${colour})`)})`;
      for (const [name, value] of Object.entries({ x1: frame, x2: frame, y2: top })) curve.lastChild.setAttribute(name, value);
    },
  };
}
