"""How much do the next three days tell about the rest of Seattle's week?"""

from itertools import product
from pathlib import Path

import ergocast as ec
from ergocast.adapters import read

days = read(Path(__file__).with_name("seattle-weather.csv"), column="weather")
today = ec.freeze(ec.fold(days, ec.start(rule="blend")))

print(f"Rain within a week: {ec.chance(today, 'rain', within=7):.0%}")
print("If the next days are  (how likely)  rain in the four after them")
for next_days in product(["sun", "fog", "rain"], repeat=3):
    if (likelihood := ec.probability(today, next_days)) > 0.005:
        rain = ec.chance(ec.fold(next_days, today), "rain", within=4)
        print(f"{' '.join(next_days):21} {likelihood:12.1%}  {rain:.0%}")
