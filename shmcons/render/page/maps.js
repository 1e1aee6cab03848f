// The maps of the heat view: a canvas for each region, the bubbles on it, and what the pointer is on.

function heatMaps(data, counts, hottest) {
  const MOST_BUBBLES = 256;
  const frames = data.times.length;
  const cells = counts.length / frames;

  let firstCell = 0;
  const regions = data.regions.map((region) => {
    const across = Math.ceil(region.columns / region.wide);
    const down = Math.ceil(region.rows / region.tall);
    const canvas = Object.assign(element("canvas", ""), { width: across, height: down });
    const map = Object.assign(element("div", "map", canvas), { hidden: !region.count });
    firstCell += across * down;
    return { ...region, across, down, canvas, map, first: firstCell - across * down, share: region.wide * region.tall };
  });

  // A register is its region, and its place there in the order of the indices, as Region.offset_at gives it.
  function registerAt(address) {
    const region = regions.findLast(({ start }) => start <= address);
    const { start, row, step } = region;
    const steps = Math.floor((address - start) / step);
    return { region, offset: (step * Math.floor(steps / row) + ((address - start) % step)) * row + (steps % row) };
  }

  function nameOf({ region, offset }) {
    const indices = region.shape.toReversed().map((length) => {
      const index = offset % length;
      offset = Math.floor(offset / length);
      return `[${index}]`;
    });
    return region.name + indices.reverse().join("");
  }

  // In cells, from the map's corner to the register's middle.
  function placeOf({ region, offset }) {
    const shown = offset - region.skipped;
    return { x: ((shown % region.columns) + 0.5) / region.wide, y: (Math.floor(shown / region.columns) + 0.5) / region.tall };
  }

  function cellOf(register) {
    const { x, y } = placeOf(register);
    return register.region.first + Math.floor(y) * register.region.across + Math.floor(x);
  }

  function accesses(frame, cell, isRecent) {
    return counts[frame * cells + cell] - (isRecent && frame ? counts[(frame - 1) * cells + cell] : 0);
  }

  // The top of the scale holds for the whole run, so that frames can be compared.
  const tops = [false, true].map((isRecent) => {
    let most = 2;
    for (const { first, across, down, share } of regions) {
      for (let at = isRecent ? 0 : frames - 1; at < frames; at++) {
        for (let cell = first; cell < first + across * down; cell++) most = Math.max(most, accesses(at, cell, isRecent) / share);
      }
    }
    return most;
  });

  // The largest cells at which all the regions fit in one screen, down to a size that can still be seen.
  function layOut() {
    const box = byId("maps");
    const width = box.clientWidth - 2.2 * rem();
    const fits = () => box.scrollHeight <= (getComputedStyle(box).overflowY === "visible" ? 0.7 * innerHeight : box.clientHeight);
    for (let side = 3 * rem(); side > 2; side *= 0.9) {
      for (const { map, across, down, isSquare } of regions) {
        const wide = Math.min(across <= 8 ? Math.max(side, 0.8 * rem()) : side, width / across);
        const tall = isSquare ? wide : Math.max(Math.min(side, 3 * wide), (0.8 * rem()) / down);
        Object.assign(map.style, { width: `${wide * across}px`, height: `${tall * down}px` });
      }
      if (fits()) break;
    }
  }

  function paint(region, frame, isRecent, ramp) {
    const image = new ImageData(region.across, region.down);
    const scale = (ramp.length - 1) / Math.log(tops[+isRecent]);
    for (let cell = 0; cell < region.across * region.down; cell++) {
      const count = accesses(frame, region.first + cell, isRecent);
      if (!count) continue;
      const level = Math.max(0, Math.log(count / region.share) * scale);
      const low = Math.min(Math.floor(level), ramp.length - 2);
      for (let channel = 0; channel < 3; channel++) {
        image.data[4 * cell + channel] = ramp[low][channel] + (level - low) * (ramp[low + 1][channel] - ramp[low][channel]);
      }
      image.data[4 * cell + 3] = 255;
    }
    region.canvas.getContext("2d").putImageData(image, 0, 0);
  }

  // The longest queues come first. A bubble that would touch an earlier one shrinks to a dot, or is left out.
  function drawBubbles(queues) {
    const boxes = new Map(regions.map((region) => [region, region.map.getBoundingClientRect()]));
    const unit = rem();
    const taken = [];
    const isFree = (a) => taken.every((b) => Math.hypot(a.x - b.x, a.y - b.y) >= (a.size + b.size) / 2);
    for (const { map, canvas } of regions) map.replaceChildren(canvas);
    return queues.slice(0, MOST_BUBBLES).flatMap(([address, seats]) => {
      const register = registerAt(address);
      const { region } = register;
      const [place, box] = [placeOf(register), boxes.get(region)];
      const [x, y] = [(box.width * place.x) / region.across, (box.height * place.y) / region.down];
      const size = (1 + 0.2 * Math.log2(seats.length)) * unit;
      const dot = { x: box.left + x, y: box.top + y, size: 0.5 * unit, label: "" };
      const numbered = { x: dot.x + size / 2, y: dot.y + size / 2, size, label: seats.length };
      const shape = (seats.length > 1 ? [numbered, dot] : [dot]).find(isFree);
      if (!shape) return [];
      taken.push(shape);
      const bubble = element("span", "queue", shape.label);
      bubble.style.cssText = `left: ${x}px; top: ${y}px; --size: ${shape.size}px`;
      bubble.onpointermove = bubble.onpointerdown = () => maps.onPoint(register);
      region.map.append(bubble);
      return [bubble];
    });
  }

  function point(region, event) {
    const { left, top, width, height } = region.canvas.getBoundingClientRect();
    const within = (share, length) => Math.max(0, Math.min(Math.floor(share * length), length - 1));
    const column = within((event.clientX - left) / width, region.across);
    const row = within((event.clientY - top) / height, region.down);
    const shown = row * region.tall * region.columns + column * region.wide;
    const address = hottest[region.first + row * region.across + column];
    if (shown < region.count) maps.onPoint(address < 0 ? { region, offset: region.skipped + shown } : registerAt(address));
  }

  function describe(register, frame, isRecent, queues) {
    const [name, cell] = [nameOf(register), cellOf(register)];
    const count = accesses(frame, cell, isRecent);
    const made = `${grouped(count)} ${count === 1 ? "access" : "accesses"}`;
    const queue = grouped(queues.find(([address]) => nameOf(registerAt(address)) === name)?.[1].length ?? 0);
    if (register.region.share === 1) return `${name}: ${made}, and a queue of ${queue}`;
    const isHottest = hottest[cell] >= 0 && registerAt(hottest[cell]).offset === register.offset;
    return `${name}: a queue of ${queue}. It is ${isHottest ? "the hottest" : "one"} of ${register.region.share} registers in a cell with ${made}.`;
  }

  byId("maps").replaceChildren(...regions.map((region) => {
    const remarks = [
      region.shape.join(" × "),
      region.part && `only ${region.part} accessed`,
      region.count ? region.share > 1 && `mean of ${region.share} to a cell` : "never accessed",
    ];
    region.canvas.onpointermove = region.canvas.onpointerdown = (event) => point(region, event);
    const caption = element("figcaption", "", element("b", "", region.name), " ", element("span", "quiet", remarks.filter(Boolean).join(", ")));
    return element("figure", "", caption, region.map);
  }));

  const maps = {
    layOut,
    drawBubbles,
    describe,
    onPoint: null,
    nameAt: (address) => nameOf(registerAt(address)),
    top: (isRecent) => tops[+isRecent],
    paint: (...how) => regions.forEach((region) => paint(region, ...how)),
  };
  return maps;
}
