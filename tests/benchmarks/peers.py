"""The peers behind one interface: built from a history, `step` returns the next distribution."""

from collections import Counter, defaultdict, deque

PACKAGES = [
    "arithmetic-compressor==0.2",
    "bayesml==0.5.1",
    "nltk==3.10.4",
    "vlmc==0.3.0",
]
# Its n-grams need only NumPy, but its declared dependencies include PyTorch.
PACKAGES_WITHOUT_DEPENDENCIES = ["logicsponge-processmining==0.0.5"]


class Counters:
    """A dict of Counters: orders 0 to 5, with Witten-Bell smoothing."""

    order = 5

    def __init__(self, size, history):
        self.size, self.counts, self.context = size, defaultdict(Counter), ()
        for symbol in history:
            self.learn(symbol)

    def learn(self, symbol):
        for start in range(len(self.context) + 1):
            self.counts[self.context[start:]][symbol] += 1
        self.context = (*self.context, symbol)[-self.order :]

    def step(self, symbol):
        self.learn(symbol)
        p = dict.fromkeys(range(self.size), 1 / self.size)
        for start in range(len(self.context), -1, -1):
            if not (counts := self.counts.get(self.context[start:])):
                break
            distinct = len(counts)
            total = counts.total() + distinct
            p = {x: (counts.get(x, 0) + distinct * shorter) / total for x, shorter in p.items()}
        return p


class ArithmeticCompressor:
    order = 3

    def __init__(self, size, history):
        from arithmetic_compressor.models import PPMModel

        self.characters = [chr(65 + code) for code in range(size)]
        self.model = PPMModel(self.characters, k=self.order)
        for symbol in history:
            self.model.update(self.characters[symbol])

    def step(self, symbol):
        self.model.update(self.characters[symbol])
        return self.model.probability()


class Nltk:
    order = 3

    def __init__(self, size, history):
        from nltk import everygrams, lm

        self.words = [str(code) for code in range(size)]
        self.model = lm.WittenBellInterpolated(4, vocabulary=lm.Vocabulary(self.words))
        text = [self.words[symbol] for symbol in history]
        self.model.fit([everygrams(text, max_len=4)])
        self.context = tuple(text[-3:])

    def step(self, symbol):
        gram = (*self.context, self.words[symbol])
        self.model.fit([[gram[start:] for start in range(4)]])
        self.context = gram[1:]
        return [self.model.score(word, self.context) for word in self.words]


class Bayesml:
    order = 5

    def __init__(self, size, history):
        import numpy
        from bayesml import contexttree

        self.array = numpy.array
        self.model = contexttree.LearnModel(size, self.order, h0_g=2.0 ** (1 - size))
        self.model.update_posterior(numpy.array(history))
        self.recent = deque(history[-6:], maxlen=6)

    def step(self, symbol):
        self.recent.append(symbol)
        return self.model.pred_and_update(self.array(self.recent), loss="KL")


class Logicsponge:
    order = 3

    def __init__(self, size, history):
        from logicsponge.processmining.algorithms_and_structures import NGram

        self.model = NGram(window_length=self.order)
        self.events = [
            {"case_id": "case", "activity": str(code), "timestamp": None} for code in range(size)
        ]
        for symbol in history:
            self.model.update(self.events[symbol])

    def step(self, symbol):
        self.model.update(self.events[symbol])
        return self.model.case_metrics("case")
