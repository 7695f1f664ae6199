"""SequenceClassifier beside multinomial naive Bayes: which text is a 30-word excerpt from?"""

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from timing import print_row

from ergocast.adapters.sklearn import SequenceClassifier

NEEDS_DATA = True
EXCERPT_LENGTH = 30
MAX_EXCERPT_COUNT = 250  # about the length of the shortest text
TEXT_SETS = {
    "prose": ["alice29.txt", "book1", "book2", "news", "paper1", "paper2"],
    "code and records": ["bib", "progc", "progl", "progp", "trans", "paper1"],
}


def load_excerpts(directory, names):
    excerpts, labels = [], []
    for name in names:
        words = (directory / name).read_text(encoding="latin-1").split()
        count = min(MAX_EXCERPT_COUNT, len(words) // EXCERPT_LENGTH)
        starts = range(0, count * EXCERPT_LENGTH, EXCERPT_LENGTH)
        excerpts += [words[start : start + EXCERPT_LENGTH] for start in starts]
        labels += [name] * count
    return excerpts, labels


def measure_accuracy(arguments):
    for title, names in TEXT_SETS.items():
        excerpts, labels = load_excerpts(arguments.data / "bytes", names)
        texts = list(map(" ".join, excerpts))
        candidates = {
            "words": (SequenceClassifier(), excerpts),
            "characters": (SequenceClassifier(), texts),
            "naive_Bayes": (
                make_pipeline(CountVectorizer(analyzer=list), MultinomialNB()),
                excerpts,
            ),
            "alpha_0.1": (
                make_pipeline(CountVectorizer(analyzer=list), MultinomialNB(alpha=0.1)),
                excerpts,
            ),
        }
        accuracies = {
            name: cross_val_score(classifier, samples, labels, cv=StratifiedKFold(3)).mean()
            for name, (classifier, samples) in candidates.items()
        }
        print_row(f"{title}, {len(labels):,} excerpts", **accuracies)


PARTS = [measure_accuracy]
