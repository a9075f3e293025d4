"""The shapes of requests and answers. They are plain dicts, with the fields of the HTTP interface.

Answers may gain fields in later releases of the server. Their times are RFC 3339 text, which
`datetime.fromisoformat` reads.
"""

from ._distributions import *  # noqa: F403
from ._feeds import *  # noqa: F403
from ._values import *  # noqa: F403
from ._watching import *  # noqa: F403
