// What stands beside the lanes of the steps view: store buffers, locks, registers and source lines.

function sidePanels(data, redraw) {
  const RECENT_REGISTERS = 3;
  const MOST_FOUND = 200;
  const names = new Map(data.regions.flatMap((region) => region.registers));
  const storesIn = (buffer) => buffer.map((step) => element("div", "held", `${names.get(step.address)} = ${step.word}`));

  // Narrow lanes have no room for their buffers, which then go beside them.
  function drawBuffers(holders) {
    const rows = holders.flatMap(({ buffer }, seat) => (
      buffer.length ? [element("div", "region", element("b", "", `seat ${seat}`), ...storesIn(buffer))] : []
    ));
    write(byId("buffered"), ...(rows.length ? rows : [element("p", "quiet", "All are empty.")]));
  }

  function drawLocks(position) {
    const cards = data.locks.cards.map(([name, state]) => ({ name, state, isNew: false }));
    for (const [index, lock, state] of data.locks.changes) {
      if (index < position) Object.assign(cards[lock], { state, isNew: index === position - 1 });
    }
    const box = write(byId("locks"), element("div", "region", ...cards.map(({ name, state, isNew }) => (
      element("div", isNew ? "lock now" : "lock", element("span", "", name), element("b", "", state))
    ))));
    reveal(box, box.querySelector(".now"));
  }

  // Those that it could show, and those of them that it has room for.
  function registersOf(region, touched) {
    const wanted = byId("find").value.trim().toLowerCase();
    if (wanted) {
      const found = region.registers.filter(([, name]) => name.toLowerCase().includes(wanted));
      return [found, found.slice(0, MOST_FOUND)];
    }
    if (region.isWhole) return [region.registers, region.registers];
    const latestFirst = region.registers.filter(([address]) => touched.has(address)).sort(([a], [b]) => touched.get(b) - touched.get(a));
    return [latestFirst, latestFirst.slice(0, RECENT_REGISTERS).sort(([a], [b]) => a - b)];
  }

  function drawRegisters(step, words, touched) {
    const box = byId("registers");
    box.replaceChildren(...data.regions.flatMap((region) => {
      const [all, shown] = registersOf(region, touched);
      const cards = shown.map(([address, name, initial]) => {
        const word = element("b", "", words.get(address)?.word ?? initial);
        const card = element("div", address === step?.address ? "register now" : "register", element("span", "", name), word);
        if (words.has(address)) card.title = `The word is ${words.get(address).number}`;
        return card;
      });
      if (all.length > shown.length) cards.push(element("i", "more quiet", `and ${grouped(all.length - shown.length)} more`));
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
    byId("source").replaceChildren(...lines.map(([place, [, number, text, needsFence]], index) => {
      const here = [...holders.keys()].filter((seat) => holders[seat].place === place);
      const marker = here.length ? `← ${seatsNamed(here)}` : "";
      const body = element("div", "", element("span", "", text), element("span", "here", marker));
      if (needsFence) body.append(element("span", "advice", "put a fence after this line"));
      const line = element("div", "line", element("span", "", number), body);
      line.classList.toggle("now", place === step?.place);
      line.classList.toggle("gap", index > 0 && lines[index - 1][1][1] !== number - 1);
      return line;
    }));
    reveal(byId("source"), byId("source").querySelector(".now"));
  }

  byId("blocking").hidden = !data.locks.cards.length;
  byId("memory").hidden = !data.regions.length;
  byId("code").hidden = !data.places.length;
  byId("find").hidden = data.regions.every((region) => region.isWhole);
  byId("find").oninput = redraw;

  return {
    storesIn,
    draw(position, step, { words, touched, holders }) {
      if (!byId("buffers").hidden) drawBuffers(holders);
      drawLocks(position);
      drawRegisters(step, words, touched);
      if (data.places.length) drawSource(step, holders);
    },
  };
}
