"""The recipes of docs/recipes.md that use a lease, a cell or `once`, run as printed."""

import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest
from docs.test_recipes import get, lay_out, output_of, place  # noqa: F401
from support import eventually

from shmcons import names

pytestmark = pytest.mark.slow

# ruff: noqa: F811  # each test's `place` is the imported fixture


def has_stopped(process):
    return all(psutil.Process(thread.id).status() == psutil.STATUS_STOPPED for thread in process.threads())


class Reports:
    def __init__(self, place):
        self.path = place / "jobs.db"

    def run(self, statement):
        """Its rows, or None if the database is locked or has no table yet."""
        with closing(sqlite3.connect(self.path, timeout=0)) as database, suppress(sqlite3.OperationalError):
            return database.execute(statement).fetchall()

    def writer(self, but=()):
        """The pid in the last row, once it is none of these."""

        def last():
            rows = self.run("SELECT pid FROM reports ORDER BY rowid DESC LIMIT 1")
            return rows and rows[0][0] not in but and rows[0][0]

        return eventually(last)

    def freeze_writer(self):
        """Stop the scheduler, but not inside SQLite's lock."""
        while True:
            worker = psutil.Process(self.writer())
            worker.suspend()
            eventually(partial(has_stopped, worker))
            if self.run("BEGIN EXCLUSIVE") is not None:
                return worker
            worker.resume()


@pytest.mark.parametrize("flags", [[], ["--preload"]], ids=["plain", "preload"])
def test_gunicorn_keeps_one_scheduler_through_every_upset(place, flags):
    command, options = lay_out("One scheduler", place)
    reports, log = Reports(place), place / "log"
    with (
        log.open("w") as errors,
        psutil.Popen([*shlex.split(command), *flags], stderr=errors, **options) as server,
    ):
        try:
            os.kill(killed := reports.writer(), signal.SIGKILL)
            reports.writer(but=[killed])

            for _ in range(5):  # a freeze just between a write and the next check leaves nothing to refuse
                frozen = reports.freeze_writer()
                try:
                    reports.writer(but=[frozen.pid])
                finally:
                    frozen.resume()
                with suppress(AssertionError):
                    eventually(lambda: f"refused in {frozen.pid}" in log.read_text(), 5)  # noqa: B023
                    break
            assert "stale write refused" in log.read_text()

            server.send_signal(signal.SIGTTIN)
            eventually(lambda: len(server.children()) == 4)
            old = [worker.pid for worker in server.children()]
            server.send_signal(signal.SIGHUP)
            reports.writer(but=old)
            assert eventually(lambda: get(place / "app.sock")) == [b"hello"]
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()
    rows = reports.run("SELECT token, pid FROM reports ORDER BY rowid")
    assert len(set(rows)) == len(dict(rows)) >= 4  # one worker for each token
    assert server.pid not in dict(rows).values() and "Traceback" not in log.read_text()


def test_no_two_jobs_share_a_gpu(place):
    lines = output_of("A GPU", place)
    turns = [[line.split()[0] for line in lines if line.endswith(f" on {gpu}")] for gpu in (0, 1)]
    assert all(turns) and turns[0] + turns[1] == ["start", "end"] * 5


def test_each_key_is_downloaded_once(place):
    downloads = [f"downloading file://{place}/{file}.txt" for file in "ab"]
    assert sorted(output_of("A download for each key", place)) == downloads + ["one"] * 4 + ["two"] * 4


def test_xdist_workers_download_once_with_no_shmcons_on_the_path(place):
    command, options = lay_out("One download", place)
    options["env"]["PATH"] = str(place)
    line = [sys.executable, "-m", *shlex.split(command), "-vv"]
    done = subprocess.run(line, capture_output=True, text=True, **options)
    assert done.returncode == 0 and "12 passed" in done.stdout, done.stdout + done.stderr
    assert len(set(re.findall(r"\[gw\d]", done.stdout))) == 3
    assert len({path.resolve() for path in place.glob("temp/*/download*")}) == 1
    assert names() == []


def test_asyncio_services_share_a_cache_and_take_turns(place):
    first, *others = output_of("Services that use asyncio", place)
    tokens = json.loads(first.partition(": ")[2])
    assert others == [first] * 2 and tokens[0] < tokens[1] < tokens[2]


# In a mount namespace of its own, cron sees our crontab and none of the machine's.
PRIVATE_CRON = """
    for directory in /run /etc/cron.d /var/spool/cron; do mount -t tmpfs tmpfs $directory; done
    mkdir -m 700 /var/spool/cron/crontabs
    mount --bind crontab /etc/crontab
    exec "$0" -f
"""


def test_cron_skips_a_run_that_would_overlap_or_repeat(place):
    cron = shutil.which("cron", path="/usr/sbin:/sbin")
    if not cron:
        pytest.skip("Debian's cron is not installed")
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("a private cron needs root, and a mount namespace")
    crontab, options = lay_out("cron", place)
    # Three copies of each line start at once, in place of one each minute.
    jobs = re.sub(r"^(\S+ ){5}(.*)", r"@reboot root \2; echo $? >> statuses", crontab, flags=re.M)
    settings = "".join(f'{key}="{value}"\n' for key, value in {"MAILTO": "", **options["env"]}.items())
    for file, text in {
        "crontab": settings + 3 * jobs.replace("root ", "root cd; "),
        "sync.sh": "#!/bin/sh\necho $SHMCONS_TOKEN >> synced; until [ -e finish ]; do sleep 0.05; done\n",
        "report.sh": "#!/bin/sh\necho ran >> reported\n",
        "statuses": "",
    }.items():
        (place / file).write_text(text)
        (place / file).chmod(0o700)

    def statuses():
        return (place / "statuses").read_text().split()

    with subprocess.Popen(["unshare", "--mount", "sh", "-ec", PRIVATE_CRON, cron], cwd=place) as daemon:
        try:
            eventually(lambda: len(statuses()) == 5)
        finally:
            (place / "finish").touch()
            daemon.kill()
            with suppress(AssertionError):
                eventually(lambda: len(statuses()) == 6, 5)
    assert statuses() == ["0"] * 6
    assert [len((place / file).read_text().split()) for file in ("synced", "reported")] == [1, 1]
