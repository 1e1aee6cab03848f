// The view that plays a run as a heat map. A position is a frame; heat.py makes the data.

async function heatView(data, goTo) {
  const MOST_MARKS = 256;
  const MOST_LISTED = 12;
  const MOST_SEATS = 16;
  // From few accesses to many. Each ramp starts near its scheme's background.
  const RAMPS = {
    light: [[254, 227, 145], [254, 153, 41], [214, 57, 38], [128, 15, 70], [40, 5, 45]],
    dark: [[78, 32, 84], [160, 45, 90], [232, 90, 48], [252, 175, 50], [255, 250, 190]],
  };

  const counts = new Uint32Array(await unpack(data.counts).arrayBuffer());
  const pending = new Int32Array(await unpack(data.pending).arrayBuffer());
  const frames = data.instants.length;
  const cells = counts.length / frames;
  for (let at = cells; at < counts.length; at++) counts[at] += counts[at - cells]; // now each is "so far"

  let firstCell = 0;
  const regions = data.regions.map((region) => {
    const across = Math.ceil(region.columns / region.wide);
    const down = Math.ceil(region.rows / region.tall);
    const canvas = Object.assign(element("canvas", ""), { width: across, height: down });
    const size = region.shape.reduce((a, b) => a * b, 1);
    const map = element("div", "map", canvas);
    firstCell += across * down;
    return { ...region, across, down, size, canvas, map, first: firstCell - across * down, share: region.wide * region.tall };
  });
  const regionOf = (address) => regions.findLast((region) => region.start <= address);
  // As Region.offset_at does, but padding counts with the last register.
  function offsetIn({ start, row, step, size }, address) {
    const steps = Math.floor((address - start) / step);
    const offset = (step * Math.floor(steps / row) + ((address - start) % step)) * row + (steps % row);
    return Math.min(offset, size - 1);
  }
  const isRecent = () => byId("window").value === "recent";
  let frame = 0;
  let pointed = null;

  const nameOf = (address) => nameIn(regionOf(address), offsetIn(regionOf(address), address));

  function nameIn(region, offset) {
    const indices = region.shape.toReversed().map((length) => {
      const index = offset % length;
      offset = Math.floor(offset / length);
      return `[${index}]`;
    });
    return region.name + indices.reverse().join("");
  }

  function accesses(at, cell, recent) {
    return counts[at * cells + cell] - (recent && at ? counts[(at - 1) * cells + cell] : 0);
  }

  // The top of the scale holds for the whole run, so that frames can be compared.
  const hottest = [false, true].map((recent) => {
    let most = 2;
    for (const { first, across, down, share } of regions) {
      for (let at = recent ? 0 : frames - 1; at < frames; at++) {
        for (let cell = first; cell < first + across * down; cell++) most = Math.max(most, accesses(at, cell, recent) / share);
      }
    }
    return most;
  });

  // [address, seats] for each register that has a queue, the longest first.
  function queuesAt(at) {
    const queues = new Map();
    data.seats.forEach((seat, attempt) => {
      const address = pending[at * data.seats.length + attempt];
      if (address >= 0) (queues.get(address) ?? queues.set(address, []).get(address)).push(seat);
    });
    return [...queues].sort((a, b) => b[1].length - a[1].length || a[0] - b[0]);
  }

  // The largest cells at which all the regions fit without scrolling, down to a size that can still be seen.
  function layOut() {
    const box = byId("maps");
    const width = box.clientWidth - 2.2 * rem();
    for (let side = 3 * rem(); side > 2; side *= 0.9) {
      for (const { map, across, down, isSquare, isUsed } of regions) {
        const wide = Math.min(across <= 8 ? Math.max(side, 0.8 * rem()) : side, width / across);
        const tall = isSquare ? wide : Math.max(Math.min(side, 3 * wide), (0.8 * rem()) / down);
        const size = { width: `${wide * across}px`, height: `${tall * down}px` };
        Object.assign(map.style, isUsed ? size : { width: "10rem", height: "0.8rem" });
      }
      if (box.scrollHeight <= box.clientHeight) break;
    }
  }

  function paint(region, ramp) {
    const image = new ImageData(region.across, region.down);
    const recent = isRecent();
    const scale = (ramp.length - 1) / Math.log(hottest[+recent]);
    for (let cell = 0; cell < region.across * region.down; cell++) {
      const count = accesses(frame, region.first + cell, recent);
      if (!count) continue;
      const level = Math.max(0, Math.log(count / region.share) * scale);
      const low = Math.min(Math.floor(level), ramp.length - 2);
      for (let channel = 0; channel < 3; channel++) {
        image.data[4 * cell + channel] = ramp[low][channel] + (level - low) * (ramp[low + 1][channel] - ramp[low][channel]);
      }
      image.data[4 * cell + 3] = 255;
    }
    region.canvas.getContext("2d").putImageData(image, 0, 0);
    region.map.replaceChildren(region.canvas);
  }

  function mark([address, seats]) {
    const { columns, across, down, wide, tall, map } = regionOf(address);
    const offset = offsetIn(regionOf(address), address);
    const dot = element("span", "queue", seats.length > 1 ? seats.length : "");
    dot.style.left = `${(100 * ((offset % columns) + 0.5)) / (across * wide)}%`;
    dot.style.top = `${(100 * (Math.floor(offset / columns) + 0.5)) / (down * tall)}%`;
    dot.style.setProperty("--size", `${seats.length > 1 ? 1 + 0.2 * Math.log2(seats.length) : 0.5}rem`);
    map.append(dot);
    return dot;
  }

  function listed([address, seats]) {
    const some = seats.toSorted((a, b) => a - b).slice(0, MOST_SEATS).join(", ");
    const more = seats.length > MOST_SEATS ? ` and ${seats.length - MOST_SEATS} more` : "";
    const who = element("p", "quiet", `${seats.length > 1 ? "seats" : "seat"} ${some}${more}`);
    return element("div", "", element("b", "", seats.length), element("code", "", nameOf(address)), who);
  }

  function point(region, event) {
    const { left, top, width, height } = region.canvas.getBoundingClientRect();
    const within = (share, length) => Math.max(0, Math.min(Math.floor(share * length), length - 1));
    const column = within((event.clientX - left) / width, region.across);
    const row = within((event.clientY - top) / height, region.down);
    const offset = row * region.tall * region.columns + column * region.wide;
    if (offset >= region.size) return;
    pointed = { region, offset, cell: region.first + row * region.across + column };
    describe(pointed);
  }

  function describe({ region, offset, cell }) {
    const name = nameIn(region, offset);
    const count = `${grouped(accesses(frame, cell, isRecent()))} accesses`;
    const queue = queuesAt(frame).find(([address]) => regionOf(address) === region && offsetIn(region, address) === offset)?.[1].length ?? 0;
    write(byId("pointed"), region.share > 1
      ? `The cell of ${region.share} registers at ${name}: ${count} in all`
      : `${name}: ${count}, and a queue of ${queue}`);
  }

  byId("maps").replaceChildren(...regions.map((region) => {
    const remark = region.isUsed ? region.share > 1 && `mean of ${region.share} to a cell` : "never accessed";
    const shape = [region.shape.join(" × "), remark].filter(Boolean).join(", ");
    region.canvas.onpointermove = region.canvas.onpointerdown = (event) => point(region, event);
    const caption = element("figcaption", "", element("b", "", region.name), " ", element("span", "quiet", shape));
    return element("figure", "", caption, region.map);
  }));

  const curve = byId("curve");
  const top = data.procs; // the longest there can be, so that two runs of one size can be compared
  const ticks = top % 2 ? [`n = ${grouped(top)}`, "0"] : [`n = ${grouped(top)}`, grouped(top / 2), "0"];
  write(byId("axis"), ...ticks.map((tick) => element("span", "", tick)));
  curve.setAttribute("viewBox", `0 0 ${frames - 1} ${top}`);
  const points = data.instants.map((_, at) => `${at},${top - (queuesAt(at)[0]?.[1].length ?? 0)}`);
  curve.firstChild.setAttribute("d", `M0,${top}L${points.join("L")}V${top}`);
  curve.onclick = (event) => {
    const { left, width } = curve.getBoundingClientRect();
    goTo(Math.round(((frames - 1) * (event.clientX - left)) / width));
  };
  write(byId("worst"), `Jump to the worst hot spot: ${grouped(data.worst.queue)} on ${nameOf(data.worst.address)}`);
  byId("worst").onclick = () => goTo(data.worst.frame);
  byId("window").onchange = () => goTo();

  const timeOf = (at) => (data.isReal ? (data.instants[at] / 1e6).toFixed(3) : grouped(data.instants[at] - 1));
  return {
    last: frames - 1,
    start: data.worst.frame,
    marks: data.marks,
    millisecondsApart: frames > 60 ? 70 : 400,
    layOut,
    label: (at) => `${timeOf(at)} of ${timeOf(frames - 1)} ${data.isReal ? "ms" : "accesses"}`,
    draw(position) {
      frame = position;
      const ramp = RAMPS[scheme()];
      const queues = queuesAt(frame);
      for (const region of regions) paint(region, ramp);
      reveal(byId("maps"), queues.slice(0, MOST_MARKS).reverse().map(mark).findLast(() => frame === data.worst.frame));
      byId("queues").replaceChildren(...queues.slice(0, MOST_LISTED).map(listed));
      if (!queues.length) byId("queues").append("Nothing is pending.");
      write(byId("longest"), `${grouped(queues[0]?.[1].length ?? 0)} of ${grouped(top)} processes`);
      if (pointed) describe(pointed);
      byId("most").textContent = `${grouped(Math.round(hottest[+isRecent()]))} (log scale)`;
      byId("legend").children[1].style.background = `linear-gradient(to right, ${ramp.map((colour) => `rgb(${colour})`)})`;
      for (const [name, value] of Object.entries({ x1: frame, x2: frame, y2: top })) curve.lastChild.setAttribute(name, value);
    },
  };
}
