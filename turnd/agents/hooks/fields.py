"""Reading JSON whose shape another program decides: a missing or wrongly typed field is empty."""


class Fields:
    def __init__(self, value: object) -> None:
        self.raw: dict[str, object] = value if isinstance(value, dict) else {}

    def __getitem__(self, name: str) -> "Fields":
        return Fields(self.raw.get(name))

    def maybe(self, name: str) -> str | None:
        """A string, where the empty one differs from none."""
        value = self.raw.get(name)
        return value if isinstance(value, str) else None

    def text(self, name: str) -> str:
        return self.maybe(name) or ""

    def seconds(self, name: str) -> float | None:
        """A duration that is given in milliseconds."""
        value = self.raw.get(name)
        return value / 1000 if isinstance(value, int | float) and 0 <= value < 1e12 else None

    def flag(self, name: str) -> bool:
        return self.raw.get(name) is True

    def each(self, name: str) -> list["Fields"]:
        value = self.raw.get(name)
        return [Fields(item) for item in value] if isinstance(value, list) else []
