"""`report` on what real frameworks printed. `make renew-framework-logs` writes these logs and their true figures."""

import json

import pytest
from program import ROOT, report
from true_figures import faults

FIXTURES = ROOT / "tests/fixtures/frameworks"


@pytest.mark.quick
@pytest.mark.parametrize("log", sorted(FIXTURES.glob("*.log")), ids=lambda log: log.stem)
def test_a_framework_s_log_gives_its_true_figures(tmp_path, log):
    expected = json.loads(log.with_suffix(".json").read_text())
    assert faults(report(tmp_path, log)["progress"], expected["truth"], expected["printed"]) == []
