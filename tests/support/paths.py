"""Where the repository's files are. No other test module works this out from its own place."""

from pathlib import Path

import headrace

PACKAGE = Path(headrace.__file__).parent
ROOT = PACKAGE.parent
EXAMPLES = PACKAGE / "examples"
