"""The words a scenario is written in. They name no agent: each adapter maps them to its tools."""

from dataclasses import dataclass, field


@dataclass
class Write:
    path: str
    text: str


@dataclass
class Edit:
    path: str
    old: str
    new: str


@dataclass
class Shell:
    command: str


@dataclass
class Subagent:
    description: str
    prompt: str
    replies: list["Reply"]
    background: bool = False


@dataclass
class Tool:
    """A call of one of the agent's own tools, by its name."""

    name: str
    arguments: dict


Action = Write | Edit | Shell | Subagent | Tool


@dataclass
class Reply:
    """One model response: `wait` seconds of silence, streamed text, then tool calls."""

    text: str = ""
    actions: list[Action] = field(default_factory=list)
    wait: float = 0.6
    status: int = 200
    thinking: str = ""  # streamed before the text, in Claude Code only


@dataclass
class Prompt:
    """The user submits `text`; the model answers with `replies`, one for each request."""

    text: str
    replies: list[Reply]
    answers: list[str] = field(default_factory=list)  # "approve" or "deny", for each dialog
    hesitate: float = 1.0  # seconds before each answer
    interrupt_after: float | None = None  # seconds from submitting to the interrupt key
    queue: "Prompt | None" = None  # typed and submitted while this one is being worked on
    paste: bool = False
    gap: float = 2.5  # idle seconds afterwards


@dataclass
class UserEdit:
    """The user saves a file in an editor while the agent is idle."""

    path: str
    text: str


@dataclass
class Keys:
    """Keys that start no turn: a draft, a slash command. Names are tmux's."""

    keys: list[str]
    gap: float = 1.5


@dataclass
class Resize:
    columns: int
    rows: int


@dataclass
class Scenario:
    steps: list[Prompt | UserEdit | Keys | Resize]
    files: dict[str, str]
    ask: bool = False  # the agent asks before it edits or runs anything
    size: tuple[int, int] = (100, 30)

    @property
    def prompts(self) -> list[Prompt]:
        """Every prompt, the queued ones last."""
        prompts = [step for step in self.steps if isinstance(step, Prompt)]
        return prompts + [prompt.queue for prompt in prompts if prompt.queue]

    @property
    def subagents(self) -> list[Subagent]:
        actions = [action for prompt in self.prompts for reply in prompt.replies for action in reply.actions]
        return [action for action in actions if isinstance(action, Subagent)]
