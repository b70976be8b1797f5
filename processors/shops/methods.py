"""The six ways of clustering. Each gives one partition for each number of clusters asked of it.

Which methods run depends on the number of shops alone, never on a clock, so that every run gives
the same answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.mixture import GaussianMixture

from processors.features import Floats

Labels = NDArray[np.int64]

SEED = 0
# K-means keeps the best of many starts: as many as this many shops' worth of work allows.
RESTARTED_SHOPS = 50_000
RESTARTS_MAX = 60
# A few centres are found as well from this many shops as from all.
FITTED_SHOPS_MAX = 10_000


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    cluster: Callable[[Floats, Sequence[int]], list[Labels]]
    """A label below zero is noise. A density method gives what it finds, whatever was asked."""
    shops_max: int | None = None
    """Above this, its time or memory, which grow faster than the shops, are too much."""


def sample_of(count: int, size: int) -> Labels:
    """The same `size` of `count` places on every run, in order. All of them if there are fewer."""
    return np.sort(np.random.RandomState(SEED).permutation(count)[:size])


def least_cluster_size(shop_count: int, clusters: int) -> int:
    """Fewer shops than this are outliers, not a tier: 4 of 60, 16 of 1,000, 1% of many."""
    size = min(max(shop_count**0.5 / 2, shop_count / 100), shop_count / clusters / 4)
    return max(2, int(np.ceil(size)))


def k_means(points: Floats, counts: Sequence[int]) -> list[Labels]:
    sample = points[sample_of(len(points), FITTED_SHOPS_MAX)]
    restarts = min(RESTARTS_MAX, RESTARTED_SHOPS // len(sample))
    partitions = []
    for count in counts:
        model = KMeans(count, n_init=restarts, random_state=SEED).fit(sample)
        if len(sample) < len(points):
            model = KMeans(count, init=model.cluster_centers_, n_init=1).fit(points)
        partitions.append(model.labels_)
    return partitions


def ward_tree(points: Floats) -> Floats:
    tree: Floats = linkage(points, "ward")
    return tree


def _agglomerative(points: Floats, counts: Sequence[int]) -> list[Labels]:
    tree = ward_tree(points)
    return [fcluster(tree, count, "maxclust") for count in counts]


def _spectral(points: Floats, counts: Sequence[int]) -> list[Labels]:
    """K-means on the first eigenvectors of the normalised Laplacian of exp(−distance²).

    A dense solver: an iterative one can stall when outliers leave the graph in pieces.
    """
    affinity = np.exp(-cdist(points, points, "sqeuclidean"))
    np.fill_diagonal(affinity, 0)
    # Far smaller numbers are slow to compute with, and a shop joined to nothing has no degree.
    affinity = np.maximum(affinity, 1e-30)
    roots = np.sqrt(affinity.sum(axis=1, keepdims=True))
    last = len(points) - 1
    _, vectors = eigh(affinity / roots / roots.T, subset_by_index=(last + 1 - max(counts), last))
    embedding = vectors[:, ::-1] / roots
    return [k_means(embedding[:, :count], [count])[0] for count in counts]


def _gaussian_mixture(points: Floats, counts: Sequence[int]) -> list[Labels]:
    sample = points[sample_of(len(points), FITTED_SHOPS_MAX)]
    # The counts of the day's parts, and of the week's, add up to the total: without a floor the
    # covariances are singular.
    models = (GaussianMixture(count, reg_covar=1e-3, random_state=SEED) for count in counts)
    return [model.fit(sample).predict(points) for model in models]


def _neighbours_min(shop_count: int) -> int:
    """Twice the number of features is customary, but is too many for a few dozen shops."""
    return min(shop_count, max(3, min(16, shop_count // 15)))


def _dbscan(points: Floats, counts: Sequence[int]) -> list[Labels]:
    """Tries the radii at which a half, three quarters and nine tenths of the shops are cores."""
    neighbours = _neighbours_min(len(points))
    reaches = KDTree(points).query(points, [neighbours])[0]
    # Shops that are exactly alike go in once, or each would list all the others as neighbours.
    distinct, places, repeats = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    return [
        DBSCAN(radius + 1e-9, min_samples=neighbours).fit(distinct, None, repeats).labels_[places]
        for radius in np.quantile(reaches, (0.5, 0.75, 0.9))
    ]


def _hdbscan(points: Floats, counts: Sequence[int]) -> list[Labels]:
    size = least_cluster_size(len(points), max(counts))
    return [HDBSCAN(size, _neighbours_min(len(points)), copy=True).fit(points).labels_]


METHODS = (
    Method("kmeans", "K-means", k_means),
    Method("agglomerative", "Agglomerative", _agglomerative, 10_000),
    Method("dbscan", "DBSCAN", _dbscan, 10_000),
    Method("spectral", "Spectral", _spectral, 3_000),
    Method("mixture", "Gaussian mixture", _gaussian_mixture),
    Method("hdbscan", "HDBSCAN", _hdbscan, 20_000),
)
