"""Opens reports, drawings and live pages in headless Chromium, and checks what they show.

Give words as arguments to run only the checks whose names have one of them.
"""

import sys
import time

import claims
import drawings
import live
import use
from chromium import Browser

if __name__ == "__main__":
    with Browser() as browser:
        for check in [*claims.CHECKS, *use.CHECKS, *drawings.CHECKS, *live.CHECKS]:
            if any(word in check.__name__ for word in sys.argv[1:] or [""]):
                start = time.monotonic()
                check(browser)
                print(f"ok: {check.__name__.replace('_', ' ')} ({time.monotonic() - start:.1f} s)")
