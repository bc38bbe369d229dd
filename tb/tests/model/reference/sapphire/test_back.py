"""From the N-block on: the float reference against outside libraries, and the golden against it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import fisher_vector
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC

from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire import fisher as golden_fisher
from lanner_model.golden.sapphire import svm as golden_svm
from lanner_model.golden.sapphire.embed import embed as golden_embed
from lanner_model.golden.sapphire.normalise import normalise as golden_normalise
from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import SIGMA_FLOOR, Mixture
from lanner_model.models.sapphire import Normalisation
from lanner_model.models.svm import Svm
from lanner_model.reference.sapphire import fisher, stage_errors, svm
from lanner_model.reference.sapphire.embed import Projection, embed
from lanner_model.reference.sapphire.frame import machine as real_machine
from lanner_model.reference.sapphire.normalise import normalise
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front import FrontConfig
from lanner_tb.cores.sapphire.detectors import random_frames, random_model

# As docs/sapphire.md states them. The score's is for the 5 support vectors of these models.
BOUNDS = {
    "root": 0.001,
    "descriptors": 0.01,
    "embedding": 0.002,
    "posteriors": 0.1,
    "sums": 0.01,
    "fisher": 0.008,
    "score": 0.0002,
}


@pytest.fixture(scope="module")
def fitted():
    """Overlapping clusters of unequal weights and variances, which eq. 7 as printed gets wrong."""
    rng = np.random.default_rng(0)
    clusters = [
        rng.normal(m, s, (n, 8)) for m, s, n in ((90, 12, 500), (110, 35, 150), (130, 20, 60))
    ]
    x = np.rint(rng.permutation(np.concatenate(clusters))).clip(0, 255)
    return GaussianMixture(3, covariance_type="diag", random_state=0).fit(x), x


def as_gaussians(gmm):
    return fisher.Gaussians(gmm.weights_, gmm.means_, np.sqrt(gmm.covariances_))


@pytest.fixture(scope="module")
def problem():
    """Integer Fisher vectors of 1024 elements, the unit vectors that they stand for, and labels."""
    rng = np.random.default_rng(1)
    labels = rng.integers(0, 2, 120)
    rows = normalize(rng.normal(size=(120, 1024)) + np.outer(labels - 0.3, rng.normal(size=1024)))
    unit = 1 << f.fisher_fraction(1024)
    integers = np.rint(rows * unit).astype(np.int8)
    return integers, integers / unit, labels


def test_normalisation_matches_scikit_learn():
    x = np.random.default_rng(2).gamma(0.5, size=(9, 16)) * (np.arange(9) > 0)[:, None]
    once = np.minimum(normalize(x), 0.4)
    assert (once == 0.4).any()
    assert normalise(x, 0.4, 1) == pytest.approx(once)
    assert normalise(x, 0.4, 2) == pytest.approx(np.minimum(normalize(once), 0.4))
    assert normalise(x, 1, 1, root=True) == pytest.approx(np.sqrt(normalize(x, "l1")))


def test_posteriors_match_scikit_learn(fitted):
    gmm, x = fitted
    assert fisher.posteriors(as_gaussians(gmm), x) == pytest.approx(gmm.predict_proba(x))


def test_fisher_vector_matches_scikit_image(fitted):
    gmm, x = fitted
    k, terms = gmm.n_components, gmm.means_.size
    raw = fisher_vector(x[:40], gmm)
    theirs = np.concatenate([raw[k : k + terms], -raw[k + terms :]])
    theirs = normalize([np.sign(theirs) * np.sqrt(np.abs(theirs))])[0]
    assert fisher.encode(as_gaussians(gmm), x[:40]) == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_score_matches_scikit_learn(problem, degree):
    _, x, labels = problem
    svc = SVC(kernel="poly", degree=degree, gamma=0.7, coef0=0.4).fit(x, labels)
    alphas = svc.dual_coef_[0] * 0.7**degree
    machine = svm.Machine(svc.support_vectors_, alphas, 0.4 / 0.7, degree, svc.intercept_[0])
    assert svm.score(machine, x) == pytest.approx(svc.decision_function(x))


def test_rbf_score_matches_scikit_learn(problem):
    _, x, labels = problem
    svc = SVC(kernel="rbf", gamma=1.5).fit(x, labels)
    machine = svm.RadialMachine(svc.support_vectors_, svc.dual_coef_[0], 1.5, svc.intercept_[0])
    assert svm.score(machine, x) == pytest.approx(svc.decision_function(x))


@pytest.mark.parametrize(("bits", "bound"), [(8, 0.015), (4, 0.08)])
@pytest.mark.parametrize("gamma", [0.1, 1.0, 4.0])
def test_quantised_rbf_machine_follows_the_fitted_one(problem, bits, bound, gamma):
    integers, x, labels = problem
    # Flat frames and saturated vectors are not of unit length.
    lengths = np.resize([1, 1, 0.9, 1, 0], len(x))[:, None]
    integers = np.rint(integers * lengths).astype(np.int8)
    x = integers / (1 << f.fisher_fraction(x.shape[1]))
    svc = SVC(kernel="rbf", gamma=gamma).fit(x[:80], labels[:80])
    rounded = Svm.from_sklearn(svc, bits=bits)
    got = golden_svm.score(rounded, integers[80:]) / f.SCORE.one
    assert got == pytest.approx(svc.decision_function(x[80:]), abs=bound)
    real = real_machine(rounded)
    assert got == pytest.approx(svm.score(real, x[80:]), abs=0.002 * np.abs(real.alphas).sum())


@pytest.mark.parametrize("whiten", [False, True])
def test_embedding_matches_scikit_learn(fitted, whiten):
    x = fitted[1]
    pca = PCA(4, whiten=whiten).fit(x)
    gains = 60 / pca.transform(x).std(axis=0)
    wanted = (pca.transform(x) * gains + 128).clip(0, 255)
    assert wanted.min() == 0 and wanted.max() == 255
    matrix = pca.components_ * (60 / np.sqrt(pca.explained_variance_))[:, None]
    assert embed(Projection(matrix, 128 - matrix @ pca.mean_), x) == pytest.approx(wanted, abs=0.1)
    got = golden_embed(Embedding.from_sklearn(pca, gains), x.astype(np.uint8))
    assert got == pytest.approx(wanted, abs=4)  # Gains near 4 leave weights in 32nds.


def test_quantised_mixture_follows_the_fitted_one(fitted):
    gmm, x = fitted
    mixture = Mixture.from_sklearn(gmm)
    assert mixture.priors == pytest.approx(gmm.weights_, rel=0.01)
    assert mixture.sigmas == pytest.approx(np.sqrt(gmm.covariances_), rel=0.01)
    got = golden_fisher.encode(mixture, x[:40].astype(np.uint8)) / mixture.fisher_unit
    assert np.linalg.norm(got) == pytest.approx(1, abs=0.01)
    assert got @ fisher.encode(as_gaussians(gmm), x[:40]) > 0.98


def test_degenerate_mixture_is_still_defined():
    mixture = Mixture.quantise([1, 0], [[-5] * 4, [300] * 4], [[0] * 4, [1e12] * 4])
    assert mixture.sigmas[0] == pytest.approx([SIGMA_FLOOR] * 4)
    assert golden_fisher.encode(mixture, np.full((3, 4), 255, np.uint8)).any()


@pytest.mark.parametrize(("bits", "bound"), [(8, 0.01), (4, 0.08), (2, 0.3)])
@pytest.mark.parametrize(("degree", "gamma", "coef0"), [(2, 1.0, 0.0), (3, 0.5, 2.0)])
def test_quantised_machine_follows_the_fitted_one(problem, bits, bound, degree, gamma, coef0):
    integers, x, labels = problem
    svc = SVC(kernel="poly", degree=degree, gamma=gamma, coef0=coef0).fit(x[:80], labels[:80])
    got = golden_svm.score(Svm.from_sklearn(svc, bits=bits), integers[80:]) / f.SCORE.one
    assert got == pytest.approx(svc.decision_function(x[80:]), abs=bound)


def test_quantised_linear_machine_follows_the_fitted_one(problem):
    integers, x, labels = problem
    fit = LinearSVC().fit(x, labels)
    got = golden_svm.score(Svm.linear(fit.coef_, fit.intercept_[0]), integers)
    assert got / f.SCORE.one == pytest.approx(fit.decision_function(x), abs=0.005)


def test_dot_products_are_exact_at_the_limits():
    length = 2 * f.MAX_TERMS
    vectors = np.random.default_rng(3).integers(-128, -120, (2, length), dtype=np.int8)
    machine = Svm(vectors, np.ones(2, np.int32), np.ones(2, np.int32), 8, 1, 0, 0)
    x = np.full(length, -127, np.int8)
    assert golden_svm.dots(machine, x).tolist() == (vectors.astype(int) @ x.astype(int)).tolist()


@given(st.integers(0, 2**32), st.integers(1, 16), st.sampled_from([4, 72, 256]), st.integers(1, 4))
def test_normalisation_is_within_its_bound_at_any_contrast(seed, bits, length, passes):
    rng = np.random.default_rng(seed)
    pooled = (rng.random((20, length)) ** 2 * 2**bits).astype(np.uint16)
    settings = Normalisation.design(length, passes=passes)
    wanted = normalise(pooled, settings.clip, passes) * settings.unit
    error = np.abs(golden_normalise(settings, pooled) - wanted).max() / f.CLIP_LEVEL
    assert error <= BOUNDS["descriptors"] * passes


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "linear", "components": 16},
        {"kernel": "polynomial", "degree": 2, "bits": 2, "passes": 2},
        {"root": True, "position": True, "components": 8},
        {"kernel": "linear", "position": True, "embedded": 12, "objects": 3},
    ],
)
def test_every_stage_is_within_its_bound(settings):
    model = random_model(4, (160, 120), front=FrontConfig.design(tile=8), **settings)
    frames = random_frames(4, 3, model.size)
    errors = stage_errors(model, np.concatenate([frames, frames[:1] * 0]))
    present = {"root": model.normalisation.root, "embedding": model.embedding}
    for stage in (stage for stage in BOUNDS if present.get(stage, True)):
        assert 0 < errors[stage] <= BOUNDS[stage], stage


def test_flat_frame_scores_the_bias():
    model = replace(random_model(5), band=0)
    (frame,) = golden.run(model, np.full((1, 96, 96, 3), 99, np.uint8))
    assert not frame.fisher.any() and frame.score == model.linear.bias


def test_far_descriptor_belongs_to_the_nearest_component():
    mixture = Mixture.quantise([0.9, 0.1], [[0] * 8, [9] * 8], np.ones((2, 8)))
    far = np.full((1, 8), 255, np.uint8)
    assert golden_fisher.posteriors(golden_fisher.distances(mixture, far)).tolist() == [[0, 128]]
