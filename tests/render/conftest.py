"""A real browser: Debian's Chromium, or the Firefox that SHMCONS_FIREFOX names (scripts/firefox)."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

FIREFOX = os.environ.get("SHMCONS_FIREFOX")
FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not (FIREFOX or chromium):
        pytest.skip("there is no chromium on PATH; install Debian's")
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS.split())]
    with sync_playwright() as playwright:
        if FIREFOX:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        else:
            yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def shared_tab(browser):
    """One tab serves a module, since opening another takes longer than most tests."""
    tab, trouble = browser.new_page(offline=not FIREFOX), []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    tab.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    return tab, trouble


@pytest.fixture
def tab(shared_tab):
    """It must meet no error, and ask for nothing but the file that it is sent to."""
    tab, trouble = shared_tab
    trouble.clear()
    tab.set_viewport_size({"width": 1280, "height": 720})
    yield tab
    tab.goto("about:blank")  # the page may still be playing
    assert trouble == []


@pytest.fixture
def show(tab, tmp_path):
    def show(shown):
        if not isinstance(shown, Path):
            shown.to_html(tmp_path / "page.html")
            shown = tmp_path / "page.html"
        tab.goto(shown.as_uri())
        tab.wait_for_selector("body[data-ready]")

    return show


@pytest.fixture
def prefer(tab):
    """Sets the system's colour scheme. Firefox cannot be told to pretend, so there we set the page's."""
    if FIREFOX:
        return lambda scheme: tab.evaluate(f"document.documentElement.style.colorScheme = '{scheme}'")
    return lambda scheme: tab.emulate_media(color_scheme=scheme)
