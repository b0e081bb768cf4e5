"""Drives an installed tracegraph as a notebook and an agent would."""

import asyncio
import json
import sys

import mcp
import nbclient
import nbformat

from support import tool


def notebook(cells, folder, python_path):
    """Runs the cells in a real kernel. Returns the data of each one's last output."""
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    client = nbclient.NotebookClient(book, kernel_name="python3", resources={"metadata": {"path": str(folder)}})
    manager = client.km = client.create_kernel_manager()
    manager.transport, manager.ip = "ipc", str(folder / "k")
    manager.kernel_spec.argv[0] = sys.executable
    client.execute(env=tool.environment(PYTHONPATH=python_path, PATH="/usr/bin:/bin"), cleanup_kc=True)
    return [cell.outputs[-1].get("data") if cell.outputs else None for cell in book.cells]


def agent(command, words, conversation, cwd=None, env=None):
    """`conversation` gets the official client, and a function that calls a tool and returns its result or its error."""

    async def talk():
        arguments = [str(word) for word in ("mcp", "--python", sys.executable, *words)]
        async with mcp.Client(
            mcp.StdioServerParameters(command=str(command), args=arguments, cwd=cwd, env=env)
        ) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                document = json.loads(result.content[0].text)
                assert result.is_error == ("error" in document) and result.structured_content in (None, document)
                return document

            return await conversation(client, call)

    return asyncio.run(talk())
