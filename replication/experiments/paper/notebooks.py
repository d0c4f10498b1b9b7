"""Executing notebooks through nbconvert, and writing what they showed as Markdown."""

import os
import re
import sys
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import jupytext
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbconvert.preprocessors import ExecutePreprocessor
from nbformat import NotebookNode

from replication.core.errors import NotebookError
from replication.experiments.paper.options import Options
from replication.kernels import notice

CELL_SECONDS = 24 * 3600  # A user's data may be large.
GRACE_SECONDS = 1.0
_END_WORKERS = "from replication.experiments.paper.experiment import end_workers; end_workers()"
_OUR_ERRORS = ("InputError", "ClusterError", "MissingExtra")
# This cell clears the names for the next notebook. A new worker process needs `__spec__`, so that one is put back.
_LAST_CELL = "\n# %%\n# %reset -f\n__spec__ = None\n"


class _Relaying(ExecutePreprocessor):
    """Passes on the progress and the warnings that a notebook writes."""

    def output(
        self, outs: list[NotebookNode], msg: dict, display_id: str | None, cell_index: int
    ) -> NotebookNode | None:
        if msg["msg_type"] == "stream" and msg["content"]["name"] == "stderr":
            print(msg["content"]["text"], end="", file=sys.stderr, flush=True)
        return super().output(outs, msg, display_id, cell_index)


@contextmanager
def kernel(options: Options) -> Iterator[KernelManager]:
    """One kernel for several notebooks, which saves starting and importing for each. It is killed with its workers."""
    # With no folder to search, "python3" is this interpreter, whatever kernels the user has registered.
    manager = KernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    quiet = ["--HistoryManager.enabled=False", "--log-level=ERROR", "--InteractiveShell.xmode=Plain"]
    environment = os.environ | options.as_environment() | {notice.QUIET: "1"}
    manager.start_kernel(cwd=str(Path.cwd()), env=environment, extra_arguments=quiet)
    try:
        yield manager
    finally:
        try:
            if options.scheduler:
                _end_workers_on_cluster(manager)
        finally:
            manager.shutdown_kernel(now=True)


def _end_workers_on_cluster(manager: KernelManager) -> None:
    """Workers on this machine end with the kernel, but those on a cluster must be told to."""
    client = manager.blocking_client()
    try:
        manager.interrupt_kernel()
        with suppress(TimeoutError):
            for _ in range(2):  # A kernel drops the requests that were waiting when it was interrupted.
                client.execute(_END_WORKERS, reply=True, timeout=GRACE_SECONDS)
    finally:
        client.stop_channels()


def execute(path: Path, manager: KernelManager) -> list[NotebookNode]:
    """Run a notebook in the percent format, and return its cells with their outputs."""
    notebook = jupytext.reads(path.read_text("utf-8") + _LAST_CELL, "py:percent")
    processor = _Relaying(timeout=CELL_SECONDS)
    try:
        processor.preprocess(notebook, km=manager)
    except CellExecutionError as error:
        if error.ename in _OUR_ERRORS:
            raise NotebookError(error.evalue) from error
        without_colours = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        raise NotebookError(f"The notebook {path.stem} failed.\n{without_colours}") from error
    except DeadKernelError as error:
        raise NotebookError(
            f"The kernel died in {path.stem}, perhaps for lack of memory. Finished runs are kept."
        ) from error
    finally:
        if processor.kc:
            processor.kc.stop_channels()
    return notebook.cells[:-1]


def as_markdown(cells: list[NotebookNode], folder: Path) -> str:
    """The text, the code and the outputs. A picture is a link to its file in `folder`, and is left out if it has none.

    Progress and warnings are left out too, since they differ between machines.
    """
    pictures = {path.read_bytes(): path for path in folder.glob("*.png")}
    blocks = []
    for cell in cells:
        blocks.append(_fenced(cell.source, "python") if cell.cell_type == "code" else cell.source)
        for output in cell.get("outputs", ()):
            shown = {"text/plain": output.text} if output.get("name") == "stdout" else output.get("data", {})
            if "image/png" in shown:
                if picture := pictures.get(b64decode(shown["image/png"])):
                    blocks.append(f"![{picture.stem}]({quote(picture.name)})")
            elif "text/markdown" in shown:
                blocks.append(shown["text/markdown"].strip())
            elif "text/plain" in shown:
                blocks.append(_fenced(shown["text/plain"], "text"))
    return "\n\n".join(blocks) + "\n"


def _fenced(text: str, language: str) -> str:
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
