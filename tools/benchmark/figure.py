"""One measured number, and its row in the table."""

from dataclasses import dataclass

FIGURES_FILE = "figures.jsonl"
DECIMALS = {"s": 2, "ms": 1, "MB": 1, "times": 1}


def columns(measure: str, value: str, target: str, verdict: str, detail: str) -> str:
    return f"{measure:<62} {value:>12} {target:>12}  {verdict:<6}  {detail}".rstrip()


HEADING = columns("Measure", "Median", "At most", "", "")


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str = ""
    target: float | None = None
    detail: str = ""

    def row(self) -> str:
        value = amount(self.value, self.unit)
        if self.target is None:
            return columns(self.measure, value, "", "", self.detail)
        verdict = "met" if self.value <= self.target else "MISSED"
        return columns(self.measure, value, amount(self.target, self.unit), verdict, self.detail)


def amount(value: float, unit: str) -> str:
    return f"{value:,.{DECIMALS.get(unit, 0)}f} {unit}".rstrip()
