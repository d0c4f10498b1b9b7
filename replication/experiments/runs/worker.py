"""The program of a worker process, in which every run takes place.

A run is kept apart from the command so that it can be stopped at any moment, and so that its threads are fixed before
any library is loaded. The worker reads pickled calls from its standard input, and answers on its standard output.
"""

import io
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from time import perf_counter, process_time
from typing import BinaryIO

from numba.core import event

from replication.core.errors import InputError, MissingExtra
from replication.core.warnings import collected
from replication.experiments.runs import user_code
from replication.experiments.runs.loading import explain
from replication.experiments.runs.specs import Call, Result
from replication.experiments.runs.store import FURTHER_FILES

RUNNING, COMPILING, OTHER_CODE = "running", "compiling", "other code"
FAILURE = "failure"
"""The entry that marks the result of a run which did not return. It holds the traceback, if there is one."""


def failure(status: str, message: str, details: str = "") -> Result:
    return {"status": status, "message": message, FAILURE: details}


def end_group(leader: int) -> None:
    """Kill a worker with every process that its solver has started. Windows has no such groups."""
    with suppress(OSError):  # They have all ended already.
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


class _CompilationWatch(event.Listener):
    """It notices when Numba compiles or loads a kernel, and tells the command, whose time limit then pauses."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self.send, self.depth, self.count = send, 0, 0

    def on_start(self, _: object) -> None:
        self.depth, self.count = self.depth + 1, self.count + 1
        if self.depth == 1:
            self.send(COMPILING)

    def on_end(self, _: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.send(RUNNING)


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, data: Mapping[str, object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self.data = data

    def persistent_load(self, key: str) -> object:
        return self.data[key]


def _run(call: Call, data: Mapping[str, object], watch: _CompilationWatch) -> Result:
    """Run the task. A run that compiled or imported anything is repeated, so that its time leaves that out."""
    with call.user_code.active() if call.user_code else nullcontext():
        for _ in range(2):
            task, arguments = _Unpickler(call.pickled, {**data, **call.named_code}).load()
            first_uses = watch.count, len(sys.modules)
            watch.send(RUNNING)
            wall, busy = perf_counter(), process_time()
            result = dict(task(**dict(arguments)))
            wall, busy = perf_counter() - wall, process_time() - busy
            if first_uses == (watch.count, len(sys.modules)):
                break
    had_to_wait = wall > 0.25 and busy < 0.7 * wall  # Something else had the core for a good part of the time.
    return {"competing": had_to_wait} | result


def _answer(call: Call, data: Mapping[str, object], watch: _CompilationWatch) -> Result | str:
    if not call.is_for_this_code():
        return OTHER_CODE
    try:
        with collected() as warnings:
            result = _run(call, data, watch)
        result |= {"warnings": "\n".join(warnings)} if warnings else {}
    except (InputError, MissingExtra) as error:
        result = failure("refused", str(error))
    except BaseException as error:
        result = failure("crashed", explain(error), traceback.format_exc())
    return result | {FURTHER_FILES: user_code.take_further_files()}


def _receive(source: BinaryIO, inbox: "queue.Queue[bytes]") -> None:
    """The input ends when the command does, however that ends, and then so does this process."""
    try:
        while True:
            inbox.put(pickle.load(source))
    finally:
        end_group(os.getpid())
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command handles Ctrl-C.
    source, sink = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a solver prints goes to the terminal, and not into our answers.
    inbox: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_receive, args=(source, inbox), daemon=True).start()

    def send(message: object) -> None:
        sink.write(pickle.dumps(message))
        sink.flush()

    watch = _CompilationWatch(send)
    event.register("numba:compiler_lock", watch)
    sys.addaudithook(user_code.note_further_files)
    data: dict[str, object] = {}
    while True:
        call, new_data = pickle.loads(inbox.get())
        data |= new_data
        answer = _answer(call, data, watch)
        sys.stdout.flush()
        send(answer)
