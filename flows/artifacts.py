"""What a flow run leaves in Prefect's UI."""

import re
from collections.abc import Iterable

from prefect.artifacts import create_markdown_artifact


def publish(key: str, lines: Iterable[str]) -> None:
    """Publish the lines as a code block, in which users' text cannot turn into markup."""
    text = "\n".join("    " + re.sub(r"[\r\n]", " ", line) for line in lines)
    create_markdown_artifact(text, key=key)
