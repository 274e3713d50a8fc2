"""`python -m aiida_lupine.worker`: compute the job in the current folder."""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

from aiida_lupine import __version__
from aiida_lupine.collector import collect_rarely
from aiida_lupine.worker import JOB_FILE

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def main() -> None:
    started_at = time.time()
    collect_rarely()
    folder = Path.cwd()
    content = json.loads((folder / JOB_FILE).read_bytes())
    # Small cells gain far more from processes than from threads.
    cores = content["cores"]
    shares = max(1, min(cores, len(content["cases"]))) if content["device"] == "cpu" else 1
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(cores // shares)))

    # Only now: NumPy and the others read those variables on import.
    from aiida_lupine.records.tasks import REVISIONS
    from aiida_lupine.worker.protocol import JOB_FORMAT, RESULT_FILES, Job, Refused
    from aiida_lupine.worker.run import run_share

    if (content["algorithm_version"], content.get("revisions")) != (JOB_FORMAT, REVISIONS):
        reason = (
            f"the job is not for the worker's aiida-lupine {__version__}: install the same release on both machines"
        )
        (folder / RESULT_FILES.replace("*", "0")).write_text(Refused(cause="version", reason=reason).model_dump_json())
        return
    job = Job.model_validate(content)
    context = multiprocessing.get_context("spawn")
    others = [context.Process(target=run_share, args=(job, folder, n, shares, started_at)) for n in range(1, shares)]
    for process in others:
        process.start()
    run_share(job, folder, 0, shares, started_at)
    for process in others:
        process.join()


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The results are on disk, and unloading torch would take another second.
