"""`python -m tickrv` is the command."""

import os
import sys

from ._toolchain import COMMAND

os.execv(COMMAND, [str(COMMAND), *sys.argv[1:]])
