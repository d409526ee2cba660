import json

import pytest

from sigdoa.cli.app import main


class Command:
    """Runs `sigdoa` in this process, in a scratch folder."""

    def __init__(self, capsys):
        self.capsys = capsys

    def text(self, line):
        status = main(line.split())
        captured = self.capsys.readouterr()
        assert status == 0, captured.err
        return captured.out

    def estimate(self, line):
        result = json.loads(self.text(f"estimate {line} --json"))
        return [source["angle_deg"] for source in result["sources"]], " ".join(result["warnings"])

    def error(self, line):
        status = main(line.split())
        captured = self.capsys.readouterr()
        assert status != 0
        assert captured.out == ""
        assert captured.err.startswith("error: ") and captured.err.count("\n") == 1
        return captured.err


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
