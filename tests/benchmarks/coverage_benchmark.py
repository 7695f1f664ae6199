"""How often a 95% interval covers the true probability, under "forward"."""

import statistics

import ergocast as ec
from ergocast.processes import CoinMixture, Even, HiddenMarkov, Markov, Renewal

PATH_LENGTH = 1000


def measure_coverage(arguments):
    for process in Markov(), HiddenMarkov(), Renewal(), Even(), CoinMixture():
        hits = {False: [], True: []}
        for seed in range(max(1, arguments.length // PATH_LENGTH)):
            path = process.draw(PATH_LENGTH, seed=seed)
            estimate = ec.fold(path.symbols, ec.start((0, 1))).estimate
            for conservative, results in hits.items():
                low, high = estimate.interval(1, conservative=conservative)
                results.append(low <= path.truth[-1] <= high)
        wilson, conservative_rate = map(statistics.fmean, hits.values())
        print(
            f"{type(process).__name__:14} Wilson {wilson:.1%}  conservative {conservative_rate:.1%}"
        )


PARTS = [measure_coverage]
