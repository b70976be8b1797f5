"""The analyses as an analyst would script them. Runs in the peers' own environment.

python analyses.py JOB FILE [ARGUMENT...]
"""

import json
import sys
import time

REPEATS_S = 1.0


def least_cpu_s(job):
    """The job's result, and its least CPU time in as many runs as fit in a second."""
    times = []
    while sum(times) < REPEATS_S:
        started = time.process_time()
        result = job()
        times.append(time.process_time() - started)
    return result, min(times)


def mlxtend_job(path, support, confidence, miner="fpgrowth"):
    import pandas as pd
    from mlxtend import frequent_patterns
    from mlxtend.preprocessing import TransactionEncoder

    lists = pd.read_csv(path, dtype=str).groupby("basket")["item"].agg(list).tolist()
    encoder = TransactionEncoder()
    table = pd.DataFrame(encoder.fit_transform(lists), columns=encoder.columns_)
    options = {"low_memory": True} if miner == "apriori" else {}

    def job():
        sets = getattr(frequent_patterns, miner)(table, support, use_colnames=True, **options)
        wanted = ["support", "confidence", "lift"]
        # Its confidence is a quotient of rounded supports, and would miss rules at the threshold.
        rules = frequent_patterns.association_rules(
            sets, len(table), min_threshold=confidence - 1e-9, return_metrics=wanted
        )
        return rules[rules["consequents"].map(len) == 1]

    return job


def pyfim_job(path, support, confidence):
    import csv

    import fim

    baskets = {}
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        for row in csv.DictReader(file):
            baskets.setdefault(row["basket"], []).append(row["item"])
    lists = list(baskets.values())
    return lambda: fim.arules(lists, 100 * support, 100 * confidence, 2, mode="o", report="scl")


def mining(path, support, confidence):
    """Prints each miner's count of rules and CPU time, with the data loaded and encoded."""
    thresholds = float(support), float(confidence)
    jobs = {name: mlxtend_job(path, *thresholds, name) for name in ("fpgrowth", "apriori")}
    jobs["pyfim"] = pyfim_job(path, *thresholds)
    timed = {name: least_cpu_s(job) for name, job in jobs.items()}
    print(json.dumps({name: (len(rules), seconds) for name, (rules, seconds) in timed.items()}))


def mlxtend(path, support, confidence):
    rules = mlxtend_job(path, float(support), float(confidence))()
    print(rules.to_json(orient="records", lines=True))


def pyfim(path, support, confidence):
    for rule in pyfim_job(path, float(support), float(confidence))():
        print(json.dumps(rule))


def shops(path):
    """Runs the methods that stayscan runs at this size, with scikit-learn's own settings."""
    import pandas as pd
    from sklearn import cluster, metrics, mixture, preprocessing

    log = pd.read_csv(path, parse_dates=["time"])
    hour, weekend = log["time"].dt.hour, log["time"].dt.weekday > 4
    log = log.assign(morning=hour < 12, evening=hour >= 18, weekend=weekend, weekday=~weekend)
    log = log.assign(afternoon=~log["morning"] & ~log["evening"], count=1)
    features = log.drop(columns="time").groupby("shop").sum()
    features["ticket"] = features["amount"] / features["count"]
    points = preprocessing.scale(features.to_numpy(float))
    models = [
        (cluster.KMeans(3, n_init=10, random_state=0), None),
        (mixture.GaussianMixture(3, random_state=0), None),
        (cluster.AgglomerativeClustering(3), 10_000),
        (cluster.SpectralClustering(3, random_state=0), 3_000),
        (cluster.DBSCAN(), 10_000),
        (cluster.HDBSCAN(copy=True), 20_000),
    ]
    found = [model.fit_predict(points) for model, most in models if len(points) <= (most or 1e18)]
    features["cluster"] = max(
        (labels for labels in found if len(set(labels)) > 1),
        key=lambda labels: metrics.silhouette_score(points, labels, sample_size=5000),
    )
    print(features.reset_index().to_json(orient="records", lines=True))


def stations(path):
    """With the peak hours given."""
    import numpy as np
    import pandas as pd
    from sklearn import mixture, preprocessing

    counts = pd.read_csv(path, parse_dates=["date"])
    working = counts[counts["date"].dt.weekday < 5]
    day = working.groupby(["station", "hour"])[["entries", "exits"]].mean().unstack()
    flow, peak = day["entries"] + day["exits"], [7, 8, 17, 18]
    off_peak = [hour for hour in range(6, 23) if hour not in peak]
    ratio = (day["entries"][[7, 8]].sum(axis=1) + 1) / (day["exits"][[7, 8]].sum(axis=1) + 1)
    balance = flow[peak].mean(axis=1) / flow[off_peak].mean(axis=1)
    points = preprocessing.scale(np.c_[np.log(ratio), flow.max(axis=1) / flow.sum(axis=1), balance])
    model = mixture.BayesianGaussianMixture(
        n_components=3, covariance_type="spherical", n_init=10, random_state=0
    )
    shares = pd.DataFrame(model.fit(points).predict_proba(points), flow.index)
    print(shares.reset_index().to_json(orient="records", lines=True))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
