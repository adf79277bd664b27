"""Run a notebook with no browser, and print each cell with its output."""

import re
import sys
import tempfile
import textwrap

import nbformat
from nbclient import NotebookClient


def show(cell):
    if cell.cell_type == "markdown":
        print(cell.source, end="\n\n")
        return
    prompt = f"In[{cell.execution_count}]: "
    print(prompt + cell.source.replace("\n", "\n" + " " * len(prompt)))
    for output in cell.outputs:
        text = output.get("text") or "\n".join(output.get("traceback", ()))
        text = text or output.get("data", {}).get("text/plain", "")
        if not sys.stdout.isatty():
            text = re.sub(r"\x1b\[[0-9;]*m", "", text)
        print(textwrap.indent(text.rstrip("\n"), "  | ", lambda _: True))
    print(flush=True)


def main(path):
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=300, coalesce_streams=True)
    with tempfile.TemporaryDirectory() as folder, client.setup_kernel(cwd=folder):
        for index, cell in enumerate(notebook.cells):
            show(client.execute_cell(cell, index))


if __name__ == "__main__":
    main(sys.argv[1])
