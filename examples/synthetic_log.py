"""Prints three days of a synthetic web server log that ends now, for docs/tutorials/counting.md.

Yesterday has two incidents: a forum links to /pricing, and later /checkout gets no requests.
"""

import math
import random
import time

HOUR = 3600
HITS_A_MINUTE = {"/": 8.0, "/pricing": 3.0, "/checkout": 4.0}
REFERRERS = ["-", "-", "https://search.example/?q=shop", "https://news.example/"]


def line(at: float, page: str, referrer: str) -> str:
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(at))
    client = f"192.0.2.{random.randrange(1, 255)}"
    return f'{client} - - [{stamp}] "GET {page} HTTP/1.1" 200 512 "{referrer}" "Synthetic/1.0"'


def main() -> None:
    random.seed(1)
    now = time.time()
    for age in range(72 * HOUR, 0, -1):
        # The busiest hour is a day ago, and the quietest has a third of its traffic.
        cycle = 1 + 0.5 * math.cos(2 * math.pi * age / (24 * HOUR))
        for page, rate in HITS_A_MINUTE.items():
            is_down = page == "/checkout" and 20 * HOUR < age <= 22 * HOUR
            if random.random() < rate * cycle / 60 and not is_down:
                print(line(now - age, page, random.choice(REFERRERS)))
        if 29 * HOUR < age <= 30 * HOUR and random.random() < 0.5:
            print(line(now - age, "/pricing", "https://forum.example/thread/7"))


if __name__ == "__main__":
    main()
