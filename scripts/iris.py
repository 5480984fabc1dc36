"""Regenerate the example in parity/examples/iris. `--help` lists the options."""

from parity.cli.example import example_command

if __name__ == "__main__":
    example_command("iris")()
