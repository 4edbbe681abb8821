"""The manual's page on verdicts. A report has a copy, so that its link works wherever it goes."""

from svmrepro.locations import CONF_DIR

PAGE = "verdicts.md"


def manual_text() -> str:
    return (CONF_DIR.parent / "docs" / PAGE).read_text(encoding="utf-8")


def manual_link(folder: str = "") -> dict[str, str]:
    """For `Paragraph.links`. `folder` leads from the report to the copy, and ends in a slash."""
    return {"The manual has the whole rule.": f"{folder}{PAGE}"}
