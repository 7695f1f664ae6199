"""One module for each command, which defines a click command with the name of the module."""

#: The lines of `ergocast --help`, which thus imports no command.
SUMMARY_BY_COMMAND = {
    "anomalies": "List anomalous events or sequences, with the reason.",
    "batch": "Work on many files at once, with Dask.",
    "evaluate": "Test case forecasts on held-out cases, beside baselines.",
    "forecast": "Forecast what comes next, and say why.",
    "inspect": "Show the contexts that change the forecast most.",
    "learn": "Learn from files, and save the model.",
    "sample": "Draw possible futures, one a line.",
    "score": "Compare the rules with three baselines.",
    "serve": "Answer each line from a client with a JSON estimate.",
    "stream": "Print a line for each event as it arrives.",
}
