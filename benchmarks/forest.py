"""Loading a saved forest and classing months with it, beside scikit-learn on the same forest."""

import pickle
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.measure import print_table, run
from processors.learning.features import FEATURE_NAMES
from processors.learning.forest import load_classifier
from processors.learning.training import as_model, new_forest

READ = "import sys, pathlib; content = pathlib.Path(sys.argv[1]).read_bytes(); "
LOAD_OURS = READ + "from processors.learning.forest import *; load_classifier(content)"
LOAD_THEIRS = READ + "import pickle; pickle.loads(content)"


def cpu_ms(work: Callable[[], object]) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * min(times)


def main() -> None:
    random = np.random.default_rng(1)
    features = random.binomial(30, random.beta(0.2, 2, (100_000, len(FEATURE_NAMES)))).astype(float)
    labels = np.digitize(features[:, :6].sum(axis=1) + random.normal(0, 2, len(features)), [15, 30])
    theirs = new_forest(200, seed=1).fit(features[:2000], labels[:2000])
    content = msgspec.json.encode(as_model(theirs, list(FEATURE_NAMES)))
    ours = load_classifier(content)
    if not np.array_equal(ours(features), theirs.predict(features)):
        sys.exit("The two forests disagree.")

    with tempfile.TemporaryDirectory() as folder:
        starts = []
        for code, saved in ((LOAD_OURS, content), (LOAD_THEIRS, pickle.dumps(theirs))):
            path = Path(folder, "model")
            path.write_bytes(saved)
            starts.append(1000 * run([sys.executable, "-c", code, path]).cpu_s)
    rows = {"start and load": starts} | {
        f"class {count:,} months": [
            cpu_ms(partial(predict, features[:count])) for predict in (ours, theirs.predict)
        ]
        for count in (1, 100, 1000, 100_000)
    }
    print_table(
        ["200 trees", "stayscan, CPU ms", "scikit-learn, CPU ms"],
        ((name, *(f"{each:,.1f}" for each in times)) for name, times in rows.items()),
    )


if __name__ == "__main__":
    main()
