"""Prints three days of a synthetic link shortener's clicks, up to now, for docs/tutorials/alerts.md.

Yesterday has two faults: Brazil cannot reach the site for two hours, and later nobody can for half
an hour.
"""

import math
import random
import time

HOUR = 3600
CUSTOMERS = ["acme", "bolt", "cove"]
LINKS = ["home", "docs", "sale", "jobs"]
COUNTRIES = {"US": 5, "BR": 3, "DE": 2}
CLICKS_A_SECOND = 0.4


def main() -> None:
    random.seed(1)
    now = int(time.time())
    print("time,customer,link,country")
    for age in range(72 * HOUR, 0, -1):
        # The busiest hour is a day ago, and the quietest has a third of its traffic.
        cycle = 1 + 0.5 * math.cos(2 * math.pi * age / (24 * HOUR))
        country = random.choices(list(COUNTRIES), list(COUNTRIES.values()))[0]
        is_blocked = country == "BR" and 26 * HOUR < age <= 28 * HOUR
        is_down = 21.5 * HOUR < age <= 22 * HOUR
        if random.random() < CLICKS_A_SECOND * cycle and not is_blocked and not is_down:
            print(
                now - age,
                random.choice(CUSTOMERS),
                random.choice(LINKS),
                country,
                sep=",",
            )


if __name__ == "__main__":
    main()
