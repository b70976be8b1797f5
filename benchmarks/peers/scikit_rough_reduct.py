"""One greedy reduct by scikit-rough, from a CSV file of labels: FILE DECISION."""

import sys

import pandas as pd
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.dataprep import prepare_factorized_data
from skrough.disorder_measures import entropy

table = pd.read_csv(sys.argv[1], dtype="category")
conditions, _, decision, _ = prepare_factorized_data(table, sys.argv[2])
print(get_approx_reduct_greedy_heuristic(conditions, decision, entropy, epsilon=0, seed=0))
