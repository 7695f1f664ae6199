"""The library functions behind the commands. They return values and print nothing."""
