// A scrolling list of `count` rows, of which only those near the view exist.

function longList(box, count, rowOf) {
  const BATCH = 60;
  const MOST = 5 * BATCH;
  let first = 0;
  const rows = (from, to) => Array.from({ length: Math.min(to, count) - from }, (_, at) => rowOf(from + at));

  box.onscroll = () => {
    const anchor = box.children[box.children.length >> 1];
    const before = anchor?.offsetTop;
    if (first > 0 && box.scrollTop < box.clientHeight) {
      const earlier = rows(Math.max(0, first - BATCH), first);
      box.prepend(...earlier);
      first -= earlier.length;
      while (box.children.length > MOST) box.lastChild.remove();
    } else if (box.scrollTop + 2 * box.clientHeight > box.scrollHeight) {
      box.append(...rows(first + box.children.length, first + box.children.length + BATCH));
      for (; box.children.length > MOST; first++) box.firstChild.remove();
    }
    if (anchor && anchor.offsetTop !== before) box.scrollTop += anchor.offsetTop - before;
  };

  // Makes the rows again, and shows this one a little below the middle.
  return (index) => {
    first = Math.max(0, index - BATCH);
    box.replaceChildren(...rows(first, index + BATCH));
    const row = box.children[index - first];
    box.scrollTop = row ? row.offsetTop - 0.7 * Math.max(0, box.clientHeight - row.offsetHeight) : 0;
  };
}
