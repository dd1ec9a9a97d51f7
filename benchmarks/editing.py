"""How soon an editor has its answers from `turnctl lsp`."""

import asyncio
import time

from benchmarks.harness import timed
from tests.support.editor import editor_in


def language_server(bench, project, path, what):
    """Every turn in the file is still pending, which is the most that the server can have to mark."""
    with asyncio.Runner() as runner:
        session = editor_in(project)
        editor = runner.run(session.__aenter__())

        async def opened():
            editor.open(path)
            await editor.until(lambda: editor.hints(path))

        async def marked():
            with project.open_turn():
                count = len(editor.hints(path))
                project.write(path, f"added_{count} = 1\n{project.read(path)}")
                project.sync()
                recorded = time.perf_counter()
                editor.type(path, project.read(path))
                await editor.until(lambda: len(editor.hints(path)) > count)
                spent = time.perf_counter() - recorded
            await asyncio.sleep(0.5)  # The server comes to rest before P is timed.
            return spent

        def hover():
            return timed(lambda: runner.run(editor.hover(path, line)))

        try:
            runner.run(opened())
            line = editor.hints(path)[500][0]
            bench.against_python(project, f"An editor's hover {what}", hover, 1)
            bench.against_python(
                project, f"Its marks follow a change {what}", lambda: runner.run(marked()), 5
            )
        finally:
            runner.run(session.__aexit__(None, None, None))
