"""The recipes of docs/recipes.md that use an agreement, run as printed."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from handles.agreement_support import file_of
from support import ROOT, eventually

from shmcons import names, remove

pytestmark = pytest.mark.slow


@pytest.fixture
def place(monkeypatch):
    """A directory, and a namespace that goes with it."""
    with tempfile.TemporaryDirectory() as directory:  # short enough for a socket's path
        monkeypatch.setenv("SHMCONS_NAMESPACE", directory)
        yield Path(directory).resolve()
        for name in names():
            remove(name)


def lay_out(heading, place):
    """Write the section's files. Gives its command, and the options to run that with."""
    sections = (ROOT / "docs/recipes.md").read_text().split("\n## ")
    (section,) = [section for section in sections if section.startswith(heading)]
    *files, command = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    for text in files:
        file = place / text.splitlines()[0].removeprefix("# ")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
    variables = {"PATH": path, "HOME": str(place), "TMPDIR": str(place)}
    return command, {"cwd": place, "env": {**variables, "SHMCONS_NAMESPACE": os.environ["SHMCONS_NAMESPACE"]}}


def output_of(heading, place):
    """The lines that the section's command prints. It must leave no name behind."""
    command, options = lay_out(heading, place)
    done = subprocess.run(command, shell=True, capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr, names()) == (0, "", []), done.stdout
    return done.stdout.splitlines()


def get(address):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(30)
        try:
            client.connect(str(address))
            client.sendall(b"GET /page HTTP/1.0\r\n\r\n")
            return client.makefile("rb").read().partition(b"\r\n\r\n")[2].split()
        except (FileNotFoundError, ConnectionError):
            return None


def test_gunicorn_workers_and_their_replacements_share_one_key(place):
    command, options = lay_out("One signing key", place)
    block, signatures = file_of("shop: signing key"), {}
    with subprocess.Popen(shlex.split(command), stderr=subprocess.DEVNULL, **options) as server:
        try:
            while len(signatures) < 6:  # more than it starts with
                pid, signature = eventually(lambda: get(place / "app.sock"))
                if pid not in signatures:
                    signatures[pid] = signature
                    os.kill(int(pid), signal.SIGKILL)
            assert block.exists()
        finally:
            server.send_signal(signal.SIGINT)
    assert len(set(signatures.values())) == 1
    assert not block.exists()


@pytest.mark.parametrize("leaving", ["old", "new"])
def test_the_key_outlasts_an_upgrade_of_gunicorn_whichever_master_leaves(place, leaving):
    command, options = lay_out("One signing key", place)
    block, pid_file = file_of("shop: signing key"), place / "pid.2"
    line = [*shlex.split(command), "--workers=1", "--pid=pid"]

    def has_ended(master):
        with suppress(psutil.NoSuchProcess):
            return master.status() == psutil.STATUS_ZOMBIE
        return True

    with psutil.Popen(line, stderr=subprocess.DEVNULL, **options) as old:
        masters = [old]
        try:
            _, signature = eventually(lambda: get(place / "app.sock"))
            old.send_signal(signal.SIGUSR2)
            masters.append(
                psutil.Process(int(eventually(lambda: pid_file.exists() and pid_file.read_text())))
            )
            eventually(masters[1].children)
            goes = masters[leaving == "new"]
            goes.send_signal(signal.SIGINT)
            eventually(lambda: has_ended(goes))
            assert block.exists()
            assert eventually(lambda: get(place / "app.sock"))[1] == signature
        finally:
            for master in masters:
                with suppress(psutil.NoSuchProcess):
                    master.send_signal(signal.SIGINT)
            eventually(lambda: all(map(has_ended, masters)))


def test_two_releases_of_an_app_in_two_directories_share_the_key(place):
    keys = []
    for release in place / "1", place / "2":
        _, options = lay_out("One signing key", release)
        line = [sys.executable, "-c", "import app; print(app.KEY.hex())"]
        keys.append(subprocess.check_output(line, **options))
    assert keys[0] == keys[1]


def test_xdist_workers_share_one_dataset(place):
    assert "12 passed" in output_of("One test fixture", place)[-1]
    seen = [entry.attrib for entry in ElementTree.parse(place / "report.xml").iter("property")]
    assert len({entry["name"] for entry in seen}) == 3
    assert len({entry["value"] for entry in seen}) == 1


def test_copies_of_a_shell_script_keep_one_directory(place):
    lines = output_of("One directory", place)
    (kept,) = place.glob("work.*")
    assert lines == [str(kept)] * 4
    assert (kept / "started").read_text()
