import ergocast as ec


def test_transitions_have_counts_probabilities_and_median_delays():
    cases = [[ec.Event("a", time=0), ec.Event("b", time=delay)] for delay in (1, 5, 100)]
    stream = [*ec.delimit([*cases, ["a", ec.GAP, "c"]]), ec.BEGIN, "a"]
    assert ec.count_transitions(stream) == [
        ec.Transition(ec.BEGIN, "a", 5, 1.0, None),
        ec.Transition("a", "b", 3, 0.75, 5.0),
        ec.Transition("b", ec.END, 3, 1.0, None),
        ec.Transition("a", "c", 1, 0.25, None),
        ec.Transition("c", ec.END, 1, 1.0, None),
    ]


def test_without_ends_a_rare_successor_of_a_last_step_is_improbable():
    transitions = ec.count_transitions(ec.delimit([*["ab"] * 9, "abc"], complete=False))
    assert transitions[-1] == ec.Transition("b", "c", 1, 0.1, None)
