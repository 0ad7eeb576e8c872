"""The CPU peers. Each returns an array, or a linear model's coefficients and intercept."""

from pathlib import Path
from typing import Any

from sklearn import cluster, decomposition, linear_model, manifold, metrics, neighbors, preprocessing
from sklearn.feature_extraction.text import TfidfVectorizer

import covariances
import kernel_ridge
import machines
import margins
import mixtures
from kernel_density import density_on_sklearn
from mixed import read_csv
from problem import Problem, is_sparse


def prepared(p: Problem) -> Problem:
    """Does what is not timed."""
    if p.task[0] == "tfidf":
        return Problem(p.task, Path(p.task[2]).read_bytes().decode().removesuffix("\n").split("\n"), None, None)
    if p.task[0] != "encode":
        return p
    from encoding import table_and_target  # it needs pandas, which most jobs do not

    return Problem(p.task, *table_and_target(p.X, p.task[1]), None)


def solve(p: Problem) -> Any:
    X, y = p.X, p.y
    match p.task:
        case ["kmeans", clusters, 0]:
            return cluster.KMeans(clusters, random_state=0).fit(X).cluster_centers_
        case ["kmeans", clusters, iterations]:
            first = X[:clusters].toarray() if is_sparse(X) else X[:clusters]
            return cluster.KMeans(clusters, init=first, n_init=1, max_iter=iterations, tol=0).fit(X).cluster_centers_
        case ["machine", *settings]:
            return machines.fit(X, y, *settings)
        case ["kernel-ridge", components]:
            return kernel_ridge.fit(X, y, components)
        case ["linear-svm", *settings]:
            return margins.fit(X, y, *settings)
        case ["mixture", *settings]:
            return mixtures.fit(X, *settings)
        case ["least-squares"]:
            model = linear_model.LinearRegression().fit(X, y)
        case ["ridge", alpha]:
            model = linear_model.Ridge(alpha).fit(X, y)
        case ["leave-one-out"]:
            model = linear_model.RidgeCV().fit(X, y)
        case ["lasso", alpha]:
            model = linear_model.Lasso(alpha, precompute=True).fit(X, y)  # its faster setting for tall data
        case ["logistic", classes]:
            model = linear_model.LogisticRegression().fit(X, y % classes)
        case ["pca", components]:
            return decomposition.PCA(components).fit(X).components_
        case ["svd", components]:
            return decomposition.TruncatedSVD(components).fit(X).components_
        case ["scaler"]:
            return preprocessing.StandardScaler().fit(X).mean_[None]
        case ["scaler-batches", rows]:
            return covariances.in_batches(preprocessing.StandardScaler(), X, rows).mean_[None]
        case ["incremental-pca", components, rows]:
            return covariances.in_batches(decomposition.IncrementalPCA(components), X, rows).components_
        case ["precision", name]:
            return covariances.location_and_precision(X, name)
        case ["mahalanobis"]:
            return covariances.fit(X, "EmpiricalCovariance").mahalanobis(X)
        case ["lof"]:
            return neighbors.LocalOutlierFactor(n_jobs=-1).fit(X).negative_outlier_factor_
        case ["knn", k]:
            return neighbors.NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X).kneighbors(p.queries)[1]
        case ["dbscan", eps, samples]:
            return cluster.DBSCAN(eps, min_samples=samples, n_jobs=-1).fit(X).labels_
        case ["hdbscan", size, samples]:
            import hdbscan

            # This package does not count a point among its own samples.
            return hdbscan.HDBSCAN(size, samples - 1, core_dist_n_jobs=-1).fit(X).labels_
        case ["linkage", linkage]:
            return cluster.AgglomerativeClustering(linkage=linkage, compute_distances=True).fit(X).distances_
        case ["umap", epochs]:
            import umap

            return umap.UMAP(n_epochs=epochs).fit_transform(X)
        case ["spectral", clusters, gamma]:
            affinity = "rbf" if gamma else "nearest_neighbors"
            return cluster.SpectralClustering(clusters, affinity=affinity, gamma=gamma, random_state=0, n_jobs=-1).fit(X).labels_
        case ["spectral-embedding"]:
            return manifold.SpectralEmbedding(n_neighbors=10, random_state=0, n_jobs=-1).fit_transform(X)
        case ["tsne", steps]:
            import openTSNE

            # Its count leaves out the exaggerated steps.
            return openTSNE.TSNE(n_iter=steps - 250, n_jobs=-1, random_state=0).fit(X)
        case ["silhouette", clusters]:
            return metrics.silhouette_samples(X, y % clusters)
        case ["kde", kernel, bandwidth]:
            return density_on_sklearn(X, p.queries, kernel, bandwidth)
        case ["trustworthiness", k]:
            return [manifold.trustworthiness(X, X[:, :2], n_neighbors=k)]
        case ["encode", _]:
            from encoding import encode

            return encode(X, y)
        case ["tfidf", longest, _]:
            return TfidfVectorizer(ngram_range=(1, longest)).fit_transform(X)[:1000].sum(axis=1)
        case ["read-csv", path]:
            return read_csv(path, len(X))
        case _:
            raise ValueError(f"no CPU peer for {p.task}")
    return model.coef_, model.intercept_
