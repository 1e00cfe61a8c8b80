"""Makes a data directory: an empty one, or one from a backup or a survivor. Also takes backups."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import node
from node import Failure, require, wait

STAGED = Path(f"{node.DISK}.next")
ARCHIVE = Path("data/postgresql-archive")
# The data is put together under this name, and gets its own when it is whole.
UNFINISHED = "unfinished"
OWN_ROLE = """do $$ begin if to_regrole('caravan') is null then create role caravan; end if; end $$
alter role caravan superuser login replication password null
alter role caravan reset all
"""


def alone(pgdata: Path) -> list[str]:
    """The options of a server that has the node's settings, and that nobody can reach."""
    return [
        "-D", str(pgdata.absolute()), f"--config-file={node.SETTINGS.absolute()}", "--listen-addresses=", "--archive-mode=off", "--ssl=off",
        f"--unix-socket-directories=@caravan-{os.getpid()}", "--shared-buffers=128MB", "--huge-pages=off", "--hot-standby=off",
        f"--hba-file={Path('etc/postgresql/pg_hba.conf').absolute()}", f"--ident-file={Path('etc/postgresql/pg_ident.conf').absolute()}",
        "--synchronous-standby-names=", "--default-transaction-read-only=off", "--wal-log-hints=on",
    ]


def finish(pgdata: Path) -> None:
    """Readies a primary's data for Patroni, which sends the settings that it finds there to an empty etcd."""
    node.run("postgres", "--single", *alone(pgdata), "--exit-on-error=on", "template1", text=OWN_ROLE)
    (pgdata / "patroni.dynamic.json").write_text(node.SHARED.read_text())
    (pgdata / "postgresql.conf").write_text("")
    node.run("sync", "--file-system", pgdata)
    pgdata.rename(pgdata.with_name(node.PGDATA.name))


def begin(disk: Path) -> Path:
    pgdata = disk / UNFINISHED
    shutil.rmtree(pgdata, ignore_errors=True)
    pgdata.mkdir(mode=0o700)
    return pgdata


def found(locale: str) -> None:
    if node.PGDATA.exists():
        # It has come with a volume.
        if not (node.PGDATA / "standby.signal").exists():
            (node.PGDATA / "patroni.dynamic.json").write_text(node.SHARED.read_text())
        return
    pgdata = begin(node.DISK)
    node.run("initdb", "-D", pgdata, "--username=postgres", "--encoding=UTF8", f"--locale={locale}", "--data-checksums", "--no-sync")
    finish(pgdata)


def backup() -> None:
    """A slot keeps the log that the backup ends with, for as long as the session that has made it lasts."""
    with subprocess.Popen(["psql", "service=self", "-XAtq"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
        assert session.stdin and session.stdout
        print("select 1 from pg_create_physical_replication_slot('caravan_backup', true, true);\n\\echo", file=session.stdin, flush=True)
        require(session.stdout.readline().strip() == "1", "the slot caravan_backup cannot be made")
        options = ["--pgdata=-", "--format=tar", "--wal-method=fetch", "--checkpoint=fast", "--compress=1"]
        require(subprocess.run(["pg_basebackup", "-d", "service=self", *options], check=False).returncode == 0, "pg_basebackup has failed")


def unpack() -> None:
    packed = STAGED / "backup.tar.gz"
    if not packed.exists():
        return
    pgdata = begin(STAGED)
    node.run("tar", "--extract", "--no-same-owner", "--file", packed, "--directory", pgdata)
    require((pgdata / "backup_label").exists(), "this is no base backup, as `pg_basebackup -Ft -X fetch` writes one")
    if (pgdata / "backup_manifest").exists():
        node.run("pg_verifybackup", "--quiet", pgdata)
    packed.unlink()


def copy() -> None:
    fence_off = node.PGDATA / "postmaster.pid"
    require(not node.is_running(node.PGDATA), f"PostgreSQL still runs; see {fence_off}")
    node.run("cp", "-pR", f"{node.PGDATA}/.", begin(STAGED))


def target_options(pgdata: Path, until: str) -> list[str]:
    if not until:
        return ["--restore-command=false"]
    # The archive has the log of each of the cluster's lives under a name of its own.
    named = re.search(r"^cluster_name = '.*-([0-9a-f]{8})'", (pgdata / "postgresql.conf").read_text(errors="replace"), re.MULTILINE)
    if named is None:
        raise Failure("this backup is not from a cluster of Caravan's, so the archive has no log for it")
    files = sorted((STAGED / "log").iterdir(), key=lambda file: file.stat().st_mtime)
    if until == "latest" and files and not files[-1].name.startswith(named[1] + "_"):
        raise Failure("the cluster has been restored or recovered since this backup; use a later one, or name a time before that")
    for file in files:
        if not file.name.startswith(named[1] + "_"):
            file.unlink()
    options = [f"--restore-command=test -e ../log/{named[1]}_%f.gz && gzip -dc ../log/{named[1]}_%f.gz >%p"]
    if until != "latest":
        # PostgreSQL reads this before it knows the names of time zones.
        moment = until.replace("T", " ").replace("Z", "+00")
        options += [f"--recovery-target-time={moment}", "--recovery-target-action=promote"]
    return options


def replay(until: str = "") -> None:
    pgdata = STAGED / UNFINISHED
    if not pgdata.exists():
        return
    if node.is_running(pgdata):
        node.run("pg_ctl", "stop", "-D", pgdata)
    replayed = STAGED / "replayed"
    if not replayed.exists():
        options = target_options(pgdata, until)
        for leftover in ("standby.signal", "postmaster.pid"):
            (pgdata / leftover).unlink(missing_ok=True)
        (pgdata / "recovery.signal").touch()
        said = run_to_promotion(pgdata, options)
        if until == "latest":
            check_no_gap(pgdata)
        print(*re.findall(r"last completed transaction was at .*", said))
        replayed.touch()
    shutil.rmtree(STAGED / "log", ignore_errors=True)
    finish(pgdata)
    replayed.unlink()


def run_to_promotion(pgdata: Path, options: list[str]) -> str:
    """Returns what the server has said."""
    log = STAGED / "replay.log"
    with log.open("w") as output, subprocess.Popen(["postgres", *alone(pgdata), *options], stdout=output, stderr=output) as server:
        while server.poll() is None and ((pgdata / "recovery.signal").exists() or state_of(pgdata) != "in production"):
            time.sleep(0.2)
        has_failed = server.poll() is not None
        server.terminate()
    said = log.read_text(errors="replace")
    log.unlink()
    if "recovery ended before configured recovery target" in said:
        raise Failure("the archive does not reach that time; " + "".join(re.findall(r"last completed transaction was at .*", said)))
    require(not has_failed, "\n".join(said.splitlines()[-8:]))
    return said


def state_of(pgdata: Path) -> str:
    return node.control_data(pgdata)["Database cluster state"]


def check_no_gap(pgdata: Path) -> None:
    """PostgreSQL takes a file that is missing for the end of the log."""
    reached = node.control_data(pgdata)["Latest checkpoint's REDO WAL file"][8:]
    archived = [re.fullmatch(r"\w+_[0-9A-F]{8}([0-9A-F]{16})\.gz", file.name) for file in (STAGED / "log").iterdir()]
    later = [segment for segment in archived if segment and segment[1] > reached]
    require(not later, f"the archive has a gap after the file that ends in {reached}; name an earlier time, or a later backup")


def await_shipping() -> None:
    def attempt() -> None:
        waiting = [file for file in ARCHIVE.iterdir() if not file.name.startswith(".")]
        require(not waiting, f"{len(waiting)} files of the log wait in {ARCHIVE}; `caravan cluster show` says why")

    wait(120, attempt)


def flush() -> None:
    """Gets all that has been committed into the archive. A commit comes last, since only a later one ends a replay up to a time."""
    try:
        is_primary = node.sql("select pg_is_in_recovery()") == ["f"]
    except Failure:
        is_primary = False
    if is_primary:
        _, last = node.sql("set synchronous_commit = local; select pg_logical_emit_message(true, 'caravan', ''); select pg_walfile_name(pg_switch_wal())")
        ready = node.PGDATA / "pg_wal/archive_status" / f"{last}.done"
        wait(120, lambda: require(ready.exists() or not (node.PGDATA / "pg_wal" / last).exists(), f"PostgreSQL has not archived {last}"))
    await_shipping()


def position() -> None:
    """Prints the timeline and the place in the log as one number."""
    control = node.control_data(node.PGDATA)
    timelines = [int(file.stem, 16) for file in (node.PGDATA / "pg_wal").glob("*.history")]
    places = [control["Latest checkpoint location"], control["Minimum recovery ending location"]]
    if node.is_running(node.PGDATA):
        places += node.sql(
            "select case when pg_is_in_recovery() then greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())"
            " else pg_current_wal_lsn() end"
        )
    furthest = max(int(high, 16) << 32 | int(low, 16) for high, low in (place.split("/") for place in places))
    print(max(timelines, default=1) << 64 | furthest)


def progress(directory: str) -> None:
    log = Path(directory) / "replay.log"
    restored = re.findall(r'restored log file "(\w+)"', log.read_text(errors="replace")) if log.exists() else []
    if restored:
        print(f"the log is replayed up to {restored[-1]}")
        return
    # Files come and go meanwhile, of which du complains.
    size = subprocess.run(["du", "-sm", directory + "/"], capture_output=True, text=True, check=False).stdout.split()[0]
    print(f"it has {size} MiB of the data")
