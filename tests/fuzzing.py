"""What the tests of damaged files share."""

import os

EXAMPLES = int(os.environ.get("SHAPEPRIOR_FUZZ_EXAMPLES", 30))


def slots(node):
    """Yield every (container, key) of a JSON document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])
