"""Requests: their common shape, and the table that leads from an `op` to its handler.

A handler takes a `Context` and its request's model, and returns the reply. The modules of
`turnd.daemon.requests` declare them.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from turnd.daemon.client import Message
from turnd.daemon.peer import Peer
from turnd.daemon.recorder import Recorder, Recording
from turnd.daemon.registry import Registry
from turnd.errors import BadUsage
from turnd.locations import Locations
from turnd.settings_file import first_problem
from turnd.workspace import Workspace, refuse_if_too_wide


class Request(BaseModel):
    # Unknown fields are ignored, and models are built at first use, to keep the daemon's start short.
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


def _absolute(path: str) -> str:
    if not path.startswith("/") or "\0" in path:
        raise ValueError("not an absolute path")
    return path


AbsolutePath = Annotated[str, AfterValidator(_absolute)]
Number = Annotated[int, Field(ge=0, lt=1 << 62)]


class WorkspaceFolders(Request):
    root: AbsolutePath
    git_dir: AbsolutePath | None = None
    # The name of the store, for a folder that is gone. Another folder may have taken its path.
    store: Annotated[str, Field(pattern=r"^[\w-][\w.-]*$")] | None = None


class WorkspaceRequest(Request):
    workspace: WorkspaceFolders


class Context(NamedTuple):
    peer: Peer
    registry: Registry
    locations: Locations
    environment: Mapping[str, str]
    on_demand: bool
    stop: Callable[[], None]
    state: dict[str, Any]  # Lasts as long as the connection.

    @contextmanager
    def recorder(self, request: WorkspaceRequest) -> Iterator[Recorder]:
        """The workspace's recorder, under its present configuration."""
        root, git_dir = request.workspace.root, request.workspace.git_dir
        workspace = Workspace(Path(root), Path(git_dir) if git_dir else None)
        refuse_if_too_wide(workspace.root, self.locations)
        store = request.workspace.store
        with self.registry.using(workspace, self.locations.stores / store if store else None) as recorder:
            recorder.reload_config()
            yield recorder

    @contextmanager
    def holding(self, request: WorkspaceRequest) -> Iterator[tuple[Recorder, Recording]]:
        """The workspace, open and locked. Check the request here, then use `recorder.writing()`."""
        with self.recorder(request) as recorder, recorder.holding(self.peer.progress) as recording:
            yield recorder, recording


Handler = TypeVar("Handler", bound=Callable[[Context, Any], Message])
_ROUTES: dict[str, tuple[type[Request], Callable[[Context, Any], Message]]] = {}


def route(handler: Handler) -> Handler:
    """Makes a function the handler of the `op` of its name."""
    _ROUTES[handler.__name__] = (get_type_hints(handler)["request"], handler)
    return handler


def dispatch(context: Context, message: Message) -> Message:
    op = message.get("op")
    if not isinstance(op, str) or op not in _ROUTES:
        raise BadUsage("The daemon does not know this request", "Run `turnd stop`, then try again.")
    model, handler = _ROUTES[op]
    try:
        request = model.model_validate(message)
    except ValidationError as error:
        raise BadUsage(f"A malformed `{op}` request: {first_problem(error)}") from None
    return handler(context, request)
