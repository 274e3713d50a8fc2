import json
import os
import time


def test_submit_from_nothing_through_a_real_daemon(shell, checkpoint, tmp_path):
    """It makes the profile, starts the daemon, and sends the weights."""
    here = {"AIIDA_PATH": tmp_path, "PATH": os.defpath}  # The environment is not activated.
    arguments = ["--models", checkpoint, "--elements", "Ag,Ni,Pd", "--out", tmp_path / "out"]
    try:
        submitted = shell("aiida-lupine", "benchmark", *arguments, "--submit", **here)
        assert "Made the AiiDA profile" in submitted.stderr
        uuid = submitted.stdout.strip()
        deadline = time.monotonic() + 300
        while "Finished" not in shell("verdi", "process", "status", "-m1", uuid, **here).stdout:
            assert time.monotonic() < deadline
            time.sleep(2)
    finally:
        shell("verdi", "daemon", "stop", **here)
    shell("aiida-lupine", "report", uuid, "--out", tmp_path / "out", **here)
    shell("aiida-lupine", "audit", uuid, **here)
    result = json.loads((tmp_path / "out" / "mlip_elastic_benchmark_results.json").read_text())
    assert result["arms"]["raw-1x1x1"]["n_cases"] == 3
