from pathlib import Path

import pytest
from command_runner import run_command, run_json

import ergocast as ec
from ergocast.adapters.storage.states import load
from ergocast.adapters.workflows.inputs import resolve_inputs
from ergocast.adapters.workflows.inspection import inspect_model

pytestmark = pytest.mark.usefixtures("example_files")


def test_a_sample_of_sequences_is_a_new_case():
    run_command("learn t.csv --column step --key id --complete -o m")
    assert run_json("sample --model m")["samples"] == [["open", "work", "close", "<END>"]]
    assert run_command("sample --model m --given open").stdout == "work close <END>\n"


def test_samples_depend_only_on_the_seed():
    def draw_samples(seed):
        return run_json(f"sample w.csv --column weather --count 2 --seed {seed}")["samples"]

    assert draw_samples(0) == draw_samples(0)
    assert len(set(map(tuple, draw_samples(0) + draw_samples(1)))) == 4


def test_samples_of_readings_continue_them():
    (future,) = run_json("sample trend.txt --length 2")["samples"]
    assert future == pytest.approx([100.25, 100.75], abs=0.2)


def test_characters_are_sampled_without_separators():
    assert run_command("sample - --split chars --length 4", input="ab" * 99).stdout == "abab\n"


def test_inspect_nests_longer_contexts_under_their_suffixes():
    contexts = run_json("inspect ab.txt")["contexts"]
    assert {tuple(row["context"]) for row in contexts} == {("a",), ("b",)}
    lines = run_command("inspect -", input="\n".join("xabyacz" * 60)).stdout.splitlines()
    parent = next(index for index, line in enumerate(lines) if "after a (" in line)
    assert "→ a (" in lines[parent + 1]
    assert lines[parent + 1].index("after") > lines[parent].index("after")


def test_inspect_draws_the_transitions_with_their_delays():
    Path("c.csv").write_text("k,t,s\n" + "".join(f"{k},0,open\n{k},7200,close\n" for k in range(9)))
    inputs = resolve_inputs("c.csv", column="s", key="k", time="t")
    delays = {
        (t.source, t.target): t.median_delay for t in inspect_model(inputs).count_transitions()
    }
    assert delays["open", "close"] == 7200
    run_command("inspect c.csv --column s --key k --time t --plot p.svg")
    assert "2.0 h" in Path("p.svg").read_text()


def test_batch_learn_saves_a_model_for_each_key():
    written = run_json("batch learn t.csv --column step --key id --rule blend -o models")["written"]
    paths = {file["name"]: file["path"] for file in written}
    assert len(paths) == 32
    state = load(paths["rare"])
    assert (state.rule, list(state.history())[-3:]) == (ec.Blend(), ["open", "lost", "close"])


def test_batch_score_uses_the_models_options():
    run_command("learn t.csv --column step --key id -o m")
    assert "Wrote 1 file in scores" in run_command("batch score t.csv --model m -o scores").stdout
    (path,) = Path("scores").glob("*.csv")
    assert len(path.read_text().splitlines()) == 1 + 32
