import json

import pytest

from iwal_exact._cli import main


@pytest.fixture
def call(capsys):
    def call(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def report(call):
    def report(*arguments):
        status, out, err = call(*arguments, "--json")
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return report
