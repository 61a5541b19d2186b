import os
import shutil
import subprocess

import pytest


@pytest.fixture
def gnugo():
    """Give a function that sends commands to a new GNU Go, and returns its answers."""
    program = shutil.which("gnugo", path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
    if program is None:
        pytest.skip("GNU Go, the referee, is not installed (Debian: apt-get install gnugo)")

    def ask(commands, *flags):
        output = subprocess.run(
            [program, "--mode", "gtp", "--chinese-rules", *flags],
            input="\n".join([*commands, "quit\n"]),
            capture_output=True,
            check=True,
            text=True,
            timeout=120,
        ).stdout
        answers = output.strip().split("\n\n")[:-1]
        assert [answer[0] for answer in answers] == ["="] * len(commands), output
        return [set(answer[1:].split()) for answer in answers]

    return ask
