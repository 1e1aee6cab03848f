"""Reading a page, as the browser tests do."""

import base64
import gzip

import numpy as np

PHONES = [(390, 720), (320, 568), (568, 320), (844, 390)]
# Whether its first and last lines are what a finger would touch there: neither cut off nor covered.
IN_SIGHT = """(element) => {
    const {left, right, top, bottom} = element.getBoundingClientRect();
    return [[left + 4, top + 3], [right - 4, bottom - 3]].every(
        ([x, y]) => element.contains(document.elementFromPoint(x, y)));
}"""


def in_sight(tab, selector):
    return tab.locator(selector).evaluate_all(f"(all) => all.length > 0 && all.every({IN_SIGHT})")


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def registers(tab):
    return dict(zip(texts(tab, ".register span"), texts(tab, ".register b"), strict=True))


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def unpacked(text, dtype, frames):
    return np.frombuffer(gzip.decompress(base64.b64decode(text)), dtype).reshape(frames, -1)
