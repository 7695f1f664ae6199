import random
import string

import pytest

from ergocast.adapters.pipeline import templates
from ergocast.adapters.pipeline.templates import create_template_matcher, fit_templates

NAMES = ["ada", "grace", "alan", "edsger", "barbara"]


def fit_matcher(messages):
    return create_template_matcher(fit_templates(messages))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Served blk_-42 to /10.0.0.1:50010", "Served <*> to <*>"),
        ("mail from ada@example.org via mx.example.com", "mail from <*> via <*>"),
        ("freed 12 KB in 3.5 ms (pid=7)", "freed <*> in <*> (pid=<*>)"),
        ("ids [1, 2, 3]   since Sun Jul 17 15:09:16", "ids [<*>] since <*>"),
        ("WARN [main thread] app.Client: retry", "WARN [<*>] app.Client: retry"),
        ('1.2.3.4 "GET /a?b=1 HTTP/1.1" NOT_FOUND 12', '"GET <*>" NOT_FOUND <*>'),
        ('0.0 - ada [0] "GET /a HTTP/0.0" OK 0 "-" "curl/0 (Linux)"', '"GET <*>" OK'),
        ("WARN [Sender[id=1]] - retry", "WARN [<*>] - retry"),
        ("[main] INFO app.Client - retry", "[<*>] INFO app.Client - retry"),
        ("INFO 8 --- [shop] [   main] Client : up", "INFO <*> --- [shop] [<*>] Client : up"),
        ("INFO [billing] started [req-1 - -] [-]", "INFO [billing] started [<*>] [<*>]"),
        ("session closed for user news", "session closed for user <*>"),
        ('{"ms":12.5,"id":"a1","ok":true}', '{"ms":<*>,"id":"<*>","ok":true}'),
        ("status=failed", "status=failed"),
        ("42", "<*>"),
    ],
)
def test_variables_are_masked_without_data(message, expected):
    assert create_template_matcher(())(message) == expected


def test_user_names_are_merged_including_unseen_ones():
    match = fit_matcher([f"session opened for {name} on tty1" for name in NAMES])
    assert match("session opened for mallory on tty2") == "session opened for <*> on <*>"
    assert match("session closed for mallory on tty2") == "session closed for mallory on <*>"


def test_recurring_event_names_are_not_merged():
    messages = [f"INFO app session 7 {letter}_step" for letter in string.ascii_lowercase] * 5
    assert len(set(map(fit_matcher(messages), messages))) == 26


def test_verbs_after_cue_are_not_merged():
    messages = [f"account {verb}" for verb in ("created", "updated", "locked", "closed", "frozen")]
    assert list(map(fit_matcher(messages), messages)) == messages


@pytest.mark.parametrize("name", ["terry", "denise", "warner"])
def test_name_that_contains_part_of_outcome_word_is_merged(name):
    assert fit_matcher([f"login by {each}" for each in NAMES])(f"login by {name}") == "login by <*>"


@pytest.mark.parametrize(
    "form", ["event={} token={} tenant={}", '{{"event":"{}","token":"{}","tenant":"{}"}}']
)
def test_fields_that_vary_together_are_merged_but_event_names_are_not(form):
    generator, events = random.Random(0), [f"{letter}_step" for letter in string.ascii_lowercase]
    messages = [
        form.format(event, "".join(generator.choices("ghjklmnpq", k=8)), generator.choice(NAMES))
        for event in events * 3
    ]
    expected = {form.format(event, "<*>", "<*>") for event in events}
    assert set(map(fit_matcher(messages), messages)) == expected


def test_outcome_word_does_not_match_wildcard():
    match = fit_matcher([f"backup for {name}" for name in NAMES])
    assert match("backup for FAILED") == "backup for FAILED"


def test_fit_ignores_message_order_and_keeps_previous_templates():
    messages = [f"{verb} by {name}" for name in NAMES for verb in ("read", "written")]
    fitted = fit_templates(messages)
    assert fitted == fit_templates(messages[::-1]) == ("read by <*>", "written by <*>")
    assert fit_templates(["other message"], fitted) == fitted


def test_templates_are_bounded_when_lines_never_repeat(monkeypatch):
    monkeypatch.setattr(templates, "MAX_TEMPLATE_COUNT", 100)
    generator = random.Random(0)
    words = ["".join(generator.choices("ghjklmnpq", k=6)) for _ in range(3000)]
    messages = [" ".join(words[index : index + 3]) for index in range(0, 3000, 3)]
    match = fit_matcher([*messages, "heartbeat 1", "heartbeat 2"])
    assert {*map(match, [*messages, "heartbeat 3"])} == {"<other>", "heartbeat <*>"}
    assert match("FATAL disk failure") == "<other> fatal fail"
