"""A command under `turnd run`, and the shell around it, must find the terminal as they would without it."""

import hashlib
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

import psutil
import pytest

from tests.support.home import Home
from tests.support.terminal import Terminal, is_alive
from tests.support.waiting import until

RUN = ("turnd", "run", "--")
RAW = "import os, signal, sys, tty\ntty.setraw(0)\n"


@pytest.fixture(scope="module")
def project():
    """One daemon serves all of these, which say nothing about history."""
    folder = Path(tempfile.mkdtemp(prefix="turnd-test-")).resolve()
    home = Home(folder)
    try:
        project = home.project("shop", {"README.md": "# Shop\n"})
        project.run(*RUN, "true", check=True)
        yield project
    finally:
        home.close()
        shutil.rmtree(folder, ignore_errors=True)


def python(source):
    return (sys.executable, "-I", "-S", "-c", source)


def wrapped(project, *command, **options):
    return Terminal.in_project(project, *RUN, *command, **options)


def shell(project):
    terminal = Terminal.in_project(project, "bash", "--norc", "-i", "+o", "history", env={"PS1": "ready> "})
    terminal.expect("ready> ")
    return terminal


def observer_of(terminal):
    """The relay's child that has none of its own. psutil caches the list of ptys, so cannot tell by those."""
    (observer,) = [one for one in psutil.Process(terminal.process.pid).children() if not one.children()]
    return observer


def test_a_megabyte_of_random_bytes_passes_each_way_at_once(project):
    pasted = b"\x1b[200~" + random.Random(1).randbytes(1 << 20) + b"\x1b[201~"
    flood = random.Random(2).randbytes(1 << 20)
    source = RAW + (
        "import hashlib, random, threading\n"
        "os.write(1, b'go')\n"
        "def flood():\n"
        "    sys.stdout.buffer.write(random.Random(2).randbytes(1 << 20)); sys.stdout.buffer.flush()\n"
        "writer = threading.Thread(target=flood); writer.start()\n"
        f"got = sys.stdin.buffer.read({len(pasted)}); writer.join()\n"
        "os.write(1, hashlib.sha256(got).digest() + b'\\x1bc')"
    )
    with wrapped(project, *python(source)) as terminal:
        terminal.expect("go")
        terminal.send(pasted)
        assert terminal.wait() == 0
    assert terminal.output == b"go" + flood + hashlib.sha256(pasted).digest() + b"\x1bc"


def test_nothing_is_lost_when_the_command_prints_and_exits_at_once(project):
    with wrapped(project, "seq", "20000") as terminal:
        assert terminal.wait() == 0
    assert terminal.text == "".join(f"{n}\r\n" for n in range(1, 20001))


def test_split_and_unknown_sequences_pass_untouched(project):
    stream = "\x1b[?996n\x1b[38:2::1:2:3m\x1bP+q544e\x1b\\\x1b_Gi=1\x1b\\你🎉\x1b[0m".encode() + b"\xff\x1b["
    source = RAW + f"for byte in {stream!r}: os.write(1, bytes([byte])); os.read(0, 1)"
    with wrapped(project, *python(source)) as terminal:
        for count in range(1, len(stream) + 1):
            until(lambda count=count: terminal.read(0.1) or len(terminal.output) >= count)
            terminal.send(".")
        assert terminal.wait() == 0
    assert terminal.output == stream


@pytest.mark.parametrize("setup", ["", RAW], ids=["cooked", "raw"])
def test_lines_that_reach_the_terminal_around_the_pty_are_no_staircase(project, setup):
    source = (
        setup
        + "import os\nos.write(1, b'a\\nb.'); os.read(0, 1); os.write(2, b'one\\ntwo\\n'); os.read(0, 1)"
    )
    line = ("bash", "-c", '"$@" 2> >(cat >&2)', "bash", *RUN, *python(source))
    with Terminal.in_project(project, *line) as terminal:
        terminal.expect(r"b\.")
        until(lambda: terminal.attributes[1] & termios.OPOST)
        terminal.send("\r")
        terminal.expect("two\r?\n")
        os.write(terminal.slave, b"another job\n")
        terminal.send("\x04")
        assert terminal.wait() == 0
    assert terminal.text.startswith("a\nb." if setup else "a\r\nb.")
    assert all(f"{words}\r\n" in terminal.text for words in ("one", "two", "another job"))


@pytest.mark.parametrize("flags", [0, termios.OCRNL | termios.ONOCR | termios.TAB3, -termios.ONLCR])
def test_line_ends_pass_unchanged_through_a_terminal_that_is_slow_to_take_them(project, flags):
    def customise(fd):
        attributes = termios.tcgetattr(fd)
        attributes[1] += flags
        termios.tcsetattr(fd, termios.TCSANOW, attributes)

    generator = random.Random(3)
    alphabets = [[b"\r\n", b"\r", b"\t", b"x"], [b"\r\n", b"\n", b"\r", b"x"]]
    pieces = [b"".join(generator.choices(alphabets[n % 9 == 0], k=2000)) for n in range(40)]
    (project.home.folder / "pieces").write_bytes(b"|".join(pieces))
    source = RAW + (
        "import time\nfor piece in open(os.path.expanduser('~/pieces'), 'rb').read().split(b'|'):\n"
        "    os.write(1, piece); time.sleep(0.002)"
    )
    with wrapped(project, *python(source), prepare=customise) as terminal:
        while len(terminal.output) < sum(map(len, pieces)) // 2:
            select.select([terminal.master], [], [], 30)
            terminal.output += os.read(terminal.master, 7)  # So that the relay's writes are cut short.
        assert terminal.wait() == 0
        assert terminal.attributes == terminal.initial_attributes
    assert terminal.output == b"".join(pieces)


def test_typing_ahead_is_kept_and_echoed_once(project):
    with wrapped(
        project, "sh", "-c", "tr a-z A-Z; read a; echo got $a", typed_ahead=b"one\r\x04tw"
    ) as terminal:
        terminal.expect("ONE")
        terminal.send("o\r")
        assert terminal.wait() == 0
    assert terminal.text == "one\r\ntwONE\r\no\r\ngot two\r\n"


def test_typing_that_the_command_never_reads_is_left_for_the_shell(project):
    setting = Path("/proc/sys/dev/tty/legacy_tiocsti")
    if os.geteuid() != 0 and setting.exists() and setting.read_text().strip() == "0":
        pytest.skip("this kernel lets no program put keys back")
    line = "turnd run -- true; read next; echo got $next"
    with Terminal.in_project(project, "sh", "-c", line, typed_ahead=b"for the shell\r") as terminal:
        assert terminal.wait() == 0
    assert terminal.text == "for the shell\r\ngot for the shell\r\n"


def test_settings_and_size_are_the_terminals_from_the_start_and_follow_it(project):
    def customise(fd):
        attributes = termios.tcgetattr(fd)
        attributes[0] &= ~termios.IXON
        attributes[6][termios.VERASE] = b"\x08"
        termios.tcsetattr(fd, termios.TCSANOW, attributes)

    source = (
        "import fcntl, signal, struct, termios\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGWINCH})\n"
        "signal.signal(signal.SIGWINCH, print)\n"
        "size = lambda: struct.unpack('4H', fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))\n"
        "print(termios.tcgetattr(0), size(), 'first', flush=True)\n"
        "signal.sigwait({signal.SIGWINCH}); print(size())"
    )
    with wrapped(project, *python(source), size=(101, 33, 909, 660), prepare=customise) as terminal:
        terminal.expect("first")
        terminal.resize(60, 20, 540, 400)
        assert terminal.wait() == 0
        assert terminal.attributes == terminal.initial_attributes
    assert terminal.text.splitlines() == [
        f"{terminal.initial_attributes} (33, 101, 909, 660) first",
        "(20, 60, 540, 400)",
    ]


def test_a_killed_command_leaves_no_mode_on(project):
    modes = "\x1b[?1049h\x1b[?1002;1006h\x1b[>1u\x1b[?25l"
    with wrapped(
        project, *python(RAW + f"os.write(1, {modes.encode()!r}); os.kill(os.getpid(), 9)")
    ) as terminal:
        assert terminal.wait() == -signal.SIGKILL
        assert terminal.attributes == terminal.initial_attributes
    assert terminal.text == modes + "\x1b[<1u\x1b[?1049l\x1b[?25h\x1b[?1002l\x1b[?1006l\x1b[0m"


@pytest.mark.parametrize("on_terminal", [True, False])
@pytest.mark.parametrize(("line", "status"), [("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM)])
def test_the_exit_status_is_the_commands(project, on_terminal, line, status):
    streams = {} if on_terminal else {"stdin": subprocess.DEVNULL}
    with wrapped(project, "sh", "-c", line, **streams) as terminal:
        assert (terminal.wait(), terminal.text) == (status, "")


@pytest.mark.parametrize("on_terminal", [True, False])
def test_signals_are_forwarded_once_each(project, on_terminal):
    # SIGINT is not first: it would merge with the typed one, if the wrapper had yet to take that.
    numbers = [signal.SIGQUIT, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM]
    source = (
        f"import signal\nwanted = {set(map(int, numbers))}\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, wanted); print('go', flush=True)\n"
        "for _ in range(6): print('got', int(signal.sigwait(wanted)), flush=True)\n"
        "print('pending', len(signal.sigpending()))"
    )
    streams = {} if on_terminal else {"stdin": subprocess.DEVNULL}
    with wrapped(project, *python(source), **streams) as terminal:
        terminal.expect("go")
        terminal.send("\x03")
        terminal.expect(f"got {signal.SIGINT:d}")
        for number in numbers:
            terminal.process.send_signal(number)
            assert int(terminal.expect(r"got (\d+)\r")[1]) == number
        assert terminal.wait() == 0
    assert "pending 0" in terminal.text


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("on_terminal", [True, False])
def test_dispositions_mask_environment_and_descriptors_are_inherited(project, on_terminal):
    def unusual_signals():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})

    def seen(*command):
        options = {"preexec_fn": unusual_signals, "pass_fds": [extra.fileno()], "env": {"LANG": "C"}}
        streams = {} if on_terminal else {"stdin": subprocess.DEVNULL}
        with Terminal.in_project(project, *command, **options, **streams) as terminal:
            terminal.wait()
        return [line for line in terminal.text.splitlines() if not line.startswith("TURND_SESSION=")]

    with open(os.devnull) as extra:
        for command in (
            ["grep", "-E", "Sig(Ign|Blk)", "/proc/self/status"],
            ["ls", "/proc/self/fd"],
            ["env"],
        ):
            assert seen(*RUN, *command) == seen(*command)


def test_ctrl_c_stops_the_script_that_started_us_too(project):
    line = "turnd run -- sh -c 'echo go; exec sleep 60'; echo went on"
    with Terminal.in_project(project, "bash", "-c", line) as terminal:
        terminal.expect("go")
        terminal.send("\x03")
        assert terminal.wait() == -signal.SIGINT
    assert "went on" not in terminal.text


@pytest.mark.parametrize(
    ("stop", "keys", "redirection"),
    [("", "\x1a", ""), ("kill -TSTP 0;", "", ""), ("kill -STOP $$;", "", ""), ("", "\x1a", ">/dev/null")],
)
def test_a_stopped_command_gives_the_shell_back_and_fg_resumes_it(project, stop, keys, redirection):
    with shell(project) as terminal:
        script = f"echo $((6*7)) >&2; {stop} read a; stty size >&2; exit $a"
        terminal.send(f"turnd run -- sh -c '{script}' {redirection}\r")
        terminal.expect("42")
        terminal.send(keys)
        terminal.expect("(?s)Stopped.*ready> ")
        terminal.resize(70, 21)
        terminal.send("fg; echo status $?\r")
        terminal.expect("turnd run.*\n")
        terminal.send("7\r")
        terminal.expect("21 70\r\nstatus 7")


def test_bg_lets_it_work_until_it_reads_the_terminal(project):
    with shell(project) as terminal:
        terminal.send("set -b; turnd run -- sh -c 'kill -TSTP 0; echo $((6*7)); read a; exit $a'\r")
        terminal.expect("(?s)Stopped.*ready> ")
        terminal.send("bg\r")
        terminal.expect("(?s)42.*Stopped")
        terminal.send("fg; echo status $?\r")
        terminal.expect(r"(?s)status \$\?.*turnd run.*\n")
        terminal.send("7\r")
        terminal.expect("status 7")


def test_a_job_started_in_the_background_runs_and_can_be_brought_forward(project):
    flag = project.home.folder / "go-on"
    with shell(project) as terminal:
        script = f"echo $((6*7)); until [ -e {flag} ]; do sleep 0.05; done; read a; exit $a"
        terminal.send(f"turnd run -- sh -c '{script}' &\r")
        terminal.expect(r"42\r")
        terminal.send("fg; echo status $?\r")
        terminal.expect(r"(?s)status \$\?.*turnd run.*\n")
        flag.touch()
        terminal.send("7\r")
        terminal.expect("status 7")


def test_killing_a_stopped_job_ends_it(project):
    with shell(project) as terminal:
        terminal.send("turnd run -- sh -c 'echo pid $$; exec cat'\r")
        command = psutil.Process(int(terminal.expect(r"pid (\d+)\r")[1]))
        relay = command.parent().parent()
        terminal.send("\x1a")
        terminal.expect("(?s)Stopped.*ready> ")
        terminal.send("kill %1\r")
        until(lambda: not is_alive(command) and not is_alive(relay), "both to end")


@pytest.mark.parametrize("redirection", ["", ">/dev/null"])
@pytest.mark.parametrize(
    ("stop", "then", "status"), [("STOP", "CONT", 7), ("TSTP", "CONT", 7), ("STOP", "KILL", 137)]
)
def test_we_follow_a_command_that_is_stopped_and_woken_by_its_pid(project, redirection, stop, then, status):
    flag = project.home.folder / os.urandom(8).hex()
    source = (
        "import os, sys, time\nprint('pid', os.getpid(), file=sys.stderr)\n"
        f"while not os.path.exists({str(flag)!r}): time.sleep(0.02)\n"
        "sys.exit(7)"
    )
    # Like a shell, it gives the job a group of its own; unlike one, it never continues it.
    parent = (
        "import subprocess, sys\njob = subprocess.Popen(sys.argv[1:], process_group=0)\nsys.exit(job.wait())"
    )
    line = ("sh", "-c", f'"$@" {redirection}; exit $?', "sh", *RUN, *python(source))
    with Terminal.in_project(project, *python(parent), *line) as terminal:
        command = psutil.Process(int(terminal.expect(r"pid (\d+)\r")[1]))
        wrapper = command.parent() if redirection else command.parent().parent()
        command.send_signal(signal.Signals[f"SIG{stop}"])
        until(lambda: wrapper.status() == psutil.STATUS_STOPPED, "the wrapper to stop")
        flag.touch()
        command.send_signal(signal.Signals[f"SIG{then}"])
        assert terminal.wait() == status


@pytest.mark.parametrize("on_terminal", [True, False])
def test_stops_in_quick_succession_never_leave_us_stopped(project, on_terminal):
    streams = {} if on_terminal else {"stdin": subprocess.DEVNULL}
    with wrapped(project, "sh", "-c", "echo pid $$; exec sleep 100", **streams) as terminal:
        command = psutil.Process(int(terminal.expect(r"pid (\d+)\r")[1]))
        for _ in range(50):
            command.suspend()
            os.sched_yield()
            command.resume()
        command.terminate()
        assert terminal.wait() == -signal.SIGTERM


def test_ctrl_z_with_no_shell_to_return_to_is_ignored(project):
    with wrapped(project, "sh", "-c", "echo go; read a; exit $a") as terminal:
        terminal.expect("go")
        terminal.send("\x1a")
        terminal.expect(r"\^Z")
        terminal.send("7\r")
        assert terminal.wait() == 7


def test_a_grandchild_that_keeps_the_pty_neither_holds_us_nor_is_killed(project):
    with wrapped(project, "sh", "-c", "sleep 100 & echo pid $!") as terminal:
        grandchild = psutil.Process(int(terminal.expect(r"pid (\d+)\r")[1]))
        try:
            assert terminal.wait() == 0
            assert is_alive(grandchild)
        finally:
            grandchild.kill()


@pytest.mark.parametrize("ending", ["hang up", "kill the relay"])
def test_the_command_is_hung_up_on_when_its_terminal_goes(project, ending):
    with wrapped(project, "sh", "-c", "echo pid $$; exec sleep 100") as terminal:
        terminal.expect(r"pid (\d+)\r")
        started = psutil.Process(terminal.process.pid).children(recursive=True)
        if ending == "hang up":
            terminal.hang_up()
            assert terminal.wait() == -signal.SIGHUP
        else:
            terminal.process.kill()
        until(lambda: not any(map(is_alive, started)), "everything to end")


def test_with_no_pty_killing_us_kills_the_command_and_not_what_it_started(project):
    line = "trap '' HUP TERM; sleep 100 & echo pids $$ $!; wait"
    with wrapped(project, "sh", "-c", line, stdin=subprocess.DEVNULL) as terminal:
        command, grandchild = map(psutil.Process, map(int, terminal.expect(r"pids (\d+) (\d+)\r").groups()))
        try:
            wrapper = command.parent()
            # The command and the companion are in its session; the observer is not.
            until(lambda: [os.getsid(one.pid) for one in wrapper.children()].count(wrapper.pid) == 2)
            started = wrapper.children()
            wrapper.kill()
            until(lambda: not any(map(is_alive, started)), "the command and our own processes to end")
            assert is_alive(grandchild)
        finally:
            grandchild.kill()


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_redirected_stream_stays_what_it_was(project, tmp_path, stream):
    line = "for fd in 0 1 2; do [ -t $fd ] && printf $fd >/dev/tty; done; echo stdout; echo stderr >&2"
    with (
        open(tmp_path / "file", "wb") as file,
        wrapped(project, "sh", "-c", line, **{stream: file}) as terminal,
    ):
        assert terminal.wait() == 0
    assert (tmp_path / "file").read_bytes() == f"{stream}\n".encode()
    assert terminal.text == {"stdout": "02stderr\r\n", "stderr": "01stdout\r\n"}[stream]


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_the_terminal_does_not_notice_a_dead_or_hung_observer(project, mishap):
    line = "echo go; read a; head -c 8000000 /dev/zero; echo done; read a; exit $a"
    with wrapped(project, "sh", "-c", line) as terminal:
        terminal.expect("go")
        observer = observer_of(terminal)
        observer.send_signal(mishap)
        try:
            terminal.send("\r")
            terminal.expect("done")
            terminal.send("7\r")
            assert terminal.wait() == 7
        finally:
            if is_alive(observer):
                observer.kill()
    assert terminal.output == b"go\r\n\r\n" + bytes(8_000_000) + b"done\r\n7\r\n"


def test_commands_that_cannot_run_fail_as_in_a_shell(project):
    folder = project.home.folder
    (folder / "plain").write_text("exit 5\n")
    for name, text in {"no-shebang": "exit 5\n", "orphan": "#!/no/such/python\n"}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    expected = {
        "no-such-agent": (127, "There is no command `no-such-agent`"),
        f"{folder}/plain": (126, "it is not executable"),
        f"{folder}": (126, "it is a folder"),
        f"{folder}/orphan": (127, "its interpreter is missing"),
        f"{folder}/no-shebang": (5, ""),
    }
    for command, (status, message) in expected.items():
        with wrapped(project, command) as terminal:
            assert terminal.wait() == status
        assert message in terminal.text
        assert "Traceback" not in terminal.text
