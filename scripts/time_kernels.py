"""Time the kernels now, and keep the result. With --ship, the package starts from it too."""

import json
import sys
from pathlib import Path

from unflip.estimators.plain.timing import time_kernels
from unflip.relations import costs

if __name__ == "__main__":
    costs.keep_timings(timings := time_kernels())
    print(text := json.dumps(timings).replace("]], ", "]],\n "))
    if "--ship" in sys.argv:
        Path(costs.__file__).with_name("timings.json").write_text(text + "\n")
