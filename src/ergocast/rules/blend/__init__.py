"""The blend: a learnt mixture of all matching contexts.

`forecast` assembles one forecast from what `search` finds in the history: a `chain` of
counted contexts, with those of the `season`, and single `matches`. `calibration` then
corrects it by recent `residuals`. Every learnt quantity is log-linear in a few features,
with `weights` that start at `priors`. `learner` carries the `parameters` from step to
step, behind the `guard`, and `cache` saves them.
"""
