"""Log messages as templates, in two steps.

Masking replaces what is variable by its form, such as numbers, paths and host names. It needs no
data. Merging replaces plain words that the data shows to be variable, such as user names. Its
patterns are fitted once and saved with the model, so a message always has the same template.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

WILDCARD = "<*>"
#: Starts the template of a message outside the fitted ones, in a log whose lines hardly repeat.
OTHER = "<other>"

MAX_MESSAGE_LENGTH = 500  # characters; the rest does not affect the template
MAX_TEMPLATE_COUNT = 10_000
MAX_FITTED_COUNT = 50_000  # distinct masked messages that fitting looks at
CACHE_SIZE = 16_384
# Words at one index are variable if this many occur after a cue, or this many anywhere else.
MIN_CUED_VARIANTS = 4
MIN_VARIANTS = 12
MIN_CONSTANT_WORDS = 3

_IDENTITY_FIELDS = frozenset(
    ["account", "client", "customer", "host", "hostname", "owner", "tenant", "user", "username"]
)
_CUES = _IDENTITY_FIELDS | {"as", "by", "for", "from", "login", "name"}
# These tell an operator what happened, so they are never merged away.
_OUTCOME = re.compile(
    r"abort|accept|corrupt|crash|\bcrit|debug|den(?:y|ied)|error|\berr\b|exception|fail|fatal"
    r"|\binfo\b|invalid|panic|refus|reject|succe|time(?:d|out)|warn(?=ing|\b)",
    re.IGNORECASE,
)
_DELIMITERS = r"""\s=,;|()\[\]{}"'"""
_VARIABLE = re.compile(
    rf"""(?:(?<![^{_DELIMITERS}])(?!(?<="):) | (?<=":))(?:  # at a word or a JSON value
        [^{_DELIMITERS}\d/@\\]*+ [\d/@\\] [^{_DELIMITERS}]*+  # a digit, a path or an address
        | (?: [a-z-]++ (?:\.[a-z-]++)++
              (?:(?<=\.[a-z]{{2}}) | (?<=\.(?:com|net|org|edu|gov)))  # a host name
            | Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec
            | [a-f]{{8,}}+  # a hexadecimal identifier that happens to lack digits
          ) (?![^{_DELIMITERS}])
    )""",
    re.VERBOSE,
)
# The client, user, referrer and user agent of an access log vary independently of the request.
_ACCESS_RECORD = re.compile(r'(?:\S+ ){3,4}\[0\] ("[^"]*" \w+) ')
_LEVEL = r"\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b"
_BRACKETS = r"\[(?:[^][]|\[[^][]*\])*\]"
_THREAD = rf"(?=\[(?:main\]|[^][]*(?:\[[^][]*)?<\*>)){_BRACKETS}"
# Applied in order, after each word is masked.
_REPLACEMENTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"<\*> (?:[KMGT]i?B|B|ms|s|sec)\b", WILDCARD),
        (r"\b((?:as|by|for|of) user )[\w.-]*\w", r"\1<*>"),
        (rf"({_LEVEL} )(?:{_THREAD}|{_BRACKETS}(?= [\w.$<*>]+:))", r"\1[<*>]"),  # Log4j
        (rf"{_THREAD}(?= {_LEVEL})", "[<*>]"),  # Logback
        (rf"(<\*> --- (?:{_BRACKETS} )?){_BRACKETS}", r"\1[<*>]"),  # Spring Boot
        (r"\[(?:<\*>|-)(?: <\*>| -)*\]", "[<*>]"),  # a dash is an absent value
        (r" \(\)", " (<*>)"),
        (r"<\*>(?:[ ,=]+<\*>)+", WILDCARD),
    ]
]
_SEPARATOR = re.compile(r"""((?:":|[ =,"'()\[\]{}])+)""")

_Tokens = tuple[str, ...]  # words at even indices, separators at odd ones


@functools.lru_cache(CACHE_SIZE)
def _mask_word(word: str) -> str:
    return _VARIABLE.sub(WILDCARD, word)


@functools.lru_cache(CACHE_SIZE)
def _simplify_wildcards(text: str) -> str:
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text.removeprefix(WILDCARD + " ") or WILDCARD


def _mask_variables(message: str) -> str:
    if access_record := _ACCESS_RECORD.match(message):
        message = access_record[1]
    return _simplify_wildcards(" ".join(map(_mask_word, message[:MAX_MESSAGE_LENGTH].split())))


def _split_tokens(text: str) -> _Tokens:
    return tuple(_SEPARATOR.split(text))


def _is_mergeable(word: str) -> bool:
    return not _OUTCOME.search(word)


def _mask_indices(tokens: _Tokens, indices: Iterable[int]) -> _Tokens:
    pattern = list(tokens)
    for index in indices:
        pattern[index] = WILDCARD
    return tuple(pattern)


def _are_verbs(words: Collection[str]) -> bool:
    """Participles, as in "account created" and "account locked", name events."""
    return 2 * sum(word.endswith(("ed", "ing")) for word in words) > len(words)


def _is_quoted_value(tokens: _Tokens, index: int) -> bool:
    return tokens[index - 1] in ('="', '":"', '": "') and "".join(tokens[index + 1 :])[:1] == '"'


def _list_fields(tokens: _Tokens) -> list[tuple[str, int]]:
    """Return the name and value index of each `name=word` or `"name": "word"`."""
    return [
        (tokens[index - 2].lower(), index)
        for index in range(2, len(tokens), 2)
        if (tokens[index - 1] == "=" or _is_quoted_value(tokens, index))
        and tokens[index] not in ("", WILDCARD)
        and _is_mergeable(tokens[index])
    ]


def _merge_fields(counts: Counter[_Tokens]) -> dict[_Tokens, _Tokens]:
    """Map messages to patterns without the fields that hold names or rarely repeat."""
    values: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tokens, count in counts.items():
        for name, index in _list_fields(tokens):
            values[name][tokens[index]] += count
    variable_names = {
        name
        for name, words in values.items()
        if (name in _IDENTITY_FIELDS and len(words) >= MIN_CUED_VARIANTS)
        or len(words) >= max(MIN_VARIANTS, words.total() / 2)
    }
    return {
        tokens: _mask_indices(tokens, indices)
        for tokens in counts
        if (indices := [index for name, index in _list_fields(tokens) if name in variable_names])
    }


def _is_variable(pattern: _Tokens, index: int, counts: dict[str, int]) -> bool:
    """Return whether the words in `counts`, at `index` of `pattern`, are one variable."""
    if len(counts) < MIN_CUED_VARIANTS or _are_verbs(counts):
        return False
    if index >= 2 and pattern[index - 2].lower().removesuffix(":") in _CUES:
        return True
    # Event names recur, whereas a variable keeps taking values that occur once.
    single_count = sum(count == 1 for count in counts.values())
    return (
        len(counts) >= MIN_VARIANTS
        and 3 * single_count >= len(counts)
        and sum(word not in ("", WILDCARD) for word in pattern[::2]) >= MIN_CONSTANT_WORDS
    )


def _iterate_groups(messages: Collection[_Tokens]) -> Iterator[tuple[int, list[_Tokens]]]:
    """Yield each index with each group of messages that differ only there."""
    by_length: defaultdict[int, list[_Tokens]] = defaultdict(list)
    token_counts = Counter(chain.from_iterable(messages))
    for tokens in messages:
        # A group shares all words but one, so a message with two rare words is in none.
        if sum(token_counts[token] < MIN_CUED_VARIANTS for token in tokens) <= 1:
            by_length[len(tokens)].append(tokens)
    for length, candidates in by_length.items():
        for index in range(0, length, 2):
            groups: defaultdict[_Tokens, list[_Tokens]] = defaultdict(list)
            for tokens in candidates:
                groups[tokens[:index] + tokens[index + 1 :]].append(tokens)
            yield from ((index, each) for each in groups.values() if len(each) >= MIN_CUED_VARIANTS)


def _merge_words(counts: Counter[_Tokens]) -> dict[_Tokens, _Tokens]:
    """Map each message that differs from many others in one word to their common pattern."""
    patterns: dict[_Tokens, _Tokens] = {}
    for index, group in sorted(_iterate_groups(counts), key=lambda each: (-len(each[1]), each[0])):
        pattern = _mask_indices(group[0], [index])
        members = [tokens for tokens in group if _is_mergeable(tokens[index])]
        if _is_variable(pattern, index, {tokens[index]: counts[tokens] for tokens in members}):
            for tokens in members:
                patterns.setdefault(tokens, pattern)
    return patterns


def _count_masked(messages: Iterable[str]) -> Counter[str]:
    """Count masked messages, up to `MAX_FITTED_COUNT` distinct ones."""
    counts: Counter[str] = Counter()
    for message, count in Counter(messages).items():
        counts[_mask_variables(message)] += count
        if len(counts) >= MAX_FITTED_COUNT:
            break
    return counts


def fit_templates(messages: Iterable[str], previous: Sequence[str] = ()) -> tuple[str, ...]:
    """Return the merged patterns of `messages`, or `previous` if there are any.

    If over `MAX_TEMPLATE_COUNT` templates remain, the result lists the commonest and `OTHER`.
    """
    if previous:
        return tuple(previous)
    counts = Counter({_split_tokens(text): n for text, n in _count_masked(messages).items()})
    merged: set[_Tokens] = set()
    for merge in _merge_fields, _merge_words, _merge_words:
        patterns = merge(counts)
        merged.update(patterns.values())
        earlier_counts, counts = counts, Counter()
        for tokens, count in earlier_counts.items():
            counts[patterns.get(tokens, tokens)] += count
    if len(counts) > MAX_TEMPLATE_COUNT:
        commonest = counts.most_common(MAX_TEMPLATE_COUNT)
        return (*("".join(tokens) for tokens, count in commonest if count > 1), OTHER)
    return tuple(sorted("".join(tokens) for tokens in merged if tokens in counts))


def _create_other_template(text: str) -> str:
    """Keep the first two outcome stems, so that a rare error differs from other rare lines."""
    return " ".join([OTHER, *list(dict.fromkeys(_OUTCOME.findall(text.lower())))[:2]])


def create_template_matcher(templates: Sequence[str]) -> Callable[[str], str]:
    """Return the function from a message to its template. Its memory is bounded."""
    patterns = {_split_tokens(template) for template in templates}
    # For each token count, the sets of indices at which a pattern has wildcards.
    layouts: defaultdict[int, set[tuple[int, ...]]] = defaultdict(set)
    for pattern in patterns:
        layouts[len(pattern)].add(tuple(i for i, word in enumerate(pattern) if word == WILDCARD))
    sorted_layouts = {n: sorted(each, key=lambda x: (len(x), x)) for n, each in layouts.items()}
    has_other = OTHER in templates

    @functools.lru_cache(CACHE_SIZE)
    def match_masked(text: str) -> str:
        tokens = _split_tokens(text)
        for indices in sorted_layouts.get(len(tokens), ()):
            candidate = _mask_indices(tokens, indices)
            if candidate in patterns and all(_is_mergeable(tokens[i]) for i in indices):
                return "".join(candidate)
        return _create_other_template(text) if has_other else text

    return lambda message: match_masked(_mask_variables(message))
