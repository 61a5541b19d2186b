"""Safe adaptation, common spaces, the network and label shift, beside the published figures."""

import itertools

import adaptation_data as data
import numpy as np
from adaptation_data import accuracy, shuffled, teach, zscore
from sklearn import svm
from streams import load, show

from streamshift import adapt, tracking

# Kouw and Loog: the source's and the adapted log-likelihood, then the two errors.
HEART = {
    "CV": (-3680, -3190, 0.410, 0.395),
    "CH": (-4970, -4690, 0.174, 0.174),
    "VH": (-5940, -4800, 0.221, 0.231),
    "VC": (-6410, -5080, 0.287, 0.300),
    "HC": (-5350, -5000, 0.201, 0.208),
    "HV": (-3600, -3250, 0.415, 0.415),
    "CS": (-2200, 218, 0.463, 0.455),
    "VS": (-2510, 347, 0.366, 0.366),
    "HS": (-2450, 193, 0.545, 0.537),
    "SC": (-3.13e18, -5160, 0.380, 0.317),
    "SV": (-2.06e18, -3140, 0.340, 0.340),
    "SH": (-3.04e18, -4940, 0.384, 0.378),
}
# Fernando, Habrard, Sebban and Tuytelaars: the accuracy of subspace alignment.
OFFICE = {
    **{"CA": 46.1, "DA": 42.0, "WA": 39.3, "AC": 39.9, "DC": 35.0, "WC": 31.8},
    **{"AD": 38.8, "CD": 39.4, "WD": 77.9, "AW": 39.6, "CW": 38.9, "DW": 82.3},
}
ALIGNMENTS = "reversal", "adda", "mmd", "coral", "confusion", "cogan"


def heart(folder):
    """TargetContrastiveLDA in batch, with the published values in brackets."""
    show("pair", "LL source", "LL adapted", "error source", "error adapted", "gain")
    for pair, published in HEART.items():
        (source, y), (target, truth) = (data.hospital(folder, letter) for letter in pair)
        source, target = zscore(source, 1), zscore(target, 1)
        model = adapt.TargetContrastiveLDA(floor=1e-3, scale=False)
        teach(model, np.random.default_rng(0), source, y, target, interleaved=False).solve()
        totals, errors = [], []
        for domain, priors in ("source", np.bincount(y) / len(y)), ("target", model.priors):
            rows = [model.log_likelihood_one(dict(enumerate(x)), domain=domain) for x in target]
            scores = np.array([[row[0], row[1]] for row in rows])
            totals.append(f"{scores[np.arange(len(truth)), truth].sum():.0f}")
            guesses = (scores - np.log([priors[0], priors[1]])).argmax(axis=1)
            errors.append(f"{np.mean(guesses != truth):.3f}")
        cells = (f"{a} ({b:g})" for a, b in zip(totals + errors, published, strict=True))
        show(" to ".join(pair), *cells, f"{model.gain:.3f}")


def transformed(model, X, domain):
    rows = (model.transform_one(dict(enumerate(x)), domain=domain) for x in X.tolist())
    return np.array([[row[j] for j in range(X.shape[1])] for row in rows])


def few_per_class(random, y, count):
    chosen = [random.permutation(np.flatnonzero(y == k))[:count] for k in np.unique(y)]
    return random.permutation(np.concatenate(chosen))


def office(folder):
    """Office-Caltech in batch: our maps, then a linear SVM (C = 0.01), mean of 20 draws."""
    domains, table = data.office(folder), []
    titles = "DomainScaler", "source's subspace", "target's subspace", "CORAL"
    show("pair", *titles, "GeodesicFlow", "subspaces=10", "SubspaceAlignment", "published")
    for pair, published in OFFICE.items():
        (source, y), (target, truth) = domains[pair[0]], domains[pair[1]]
        plain, spaces, random = tracking.LinearClassifier, [], np.random.default_rng(0)
        for model in (
            adapt.DomainScaler(plain()),
            adapt.CORAL(plain(), period=10**6),
            adapt.GeodesicFlow(plain(), 80, period=10**6),
            adapt.GeodesicFlow(plain(), 80, subspaces=10, period=10**6),
            adapt.SubspaceAlignment(plain(), 80, period=10**6),
        ):
            model.learn_many(np.random.default_rng(0).permutation(source), domain="source")
            model.learn_many(np.random.default_rng(0).permutation(target), domain="target")
            if hasattr(model, "refit"):
                model.refit()
            spaces.append(
                [transformed(model, source, "source"), transformed(model, target, "target")]
            )
        bases = [np.linalg.svd(rows, full_matrices=False)[2][:80].T for rows in spaces[0]]
        spaces[1:1] = [[rows @ basis for rows in spaces[0]] for basis in bases]
        draws = [few_per_class(random, y, 8 if pair[0] == "D" else 20) for _ in range(20)]
        scores = []
        for train, test in spaces:
            gram, cross = train @ train.T, test @ train.T
            machines = [
                svm.SVC(C=0.01, kernel="precomputed").fit(gram[rows][:, rows], y[rows])
                for rows in draws
            ]
            each = [m.score(cross[:, rows], truth) for m, rows in zip(machines, draws, strict=True)]
            scores.append(100 * np.mean(each))
        table.append([*scores, published])
        show(" to ".join(pair), *(f"{score:.1f}" for score in table[-1]))
    show("mean", *(f"{score:.1f}" for score in np.mean(table, axis=0)))


def office_stream(folder, draws=2):
    """Office-Caltech as a stream: each target row after the first 100 is predicted, then learnt."""
    domains = data.office(folder)

    def plain():
        return tracking.LinearClassifier(tracking.Constant(1e-3), scale=False)

    models = {
        "DomainScaler": lambda: adapt.DomainScaler(plain()),
        # So great a ridge moves no row.
        "DomainScaler with replay": lambda: adapt.CORAL(plain(), 1e100, period=10**6),
        "SubspaceAlignment": lambda: adapt.SubspaceAlignment(plain(), 80),
    }
    show("model", "mean of 12 pairs")
    for title, make in models.items():
        scores = []
        for pair, seed in itertools.product(OFFICE, range(draws)):
            random, model = np.random.default_rng(seed), make()
            (source, y), (target, truth) = domains[pair[0]], shuffled(random, *domains[pair[1]])
            rows = few_per_class(random, y, 8 if pair[0] == "D" else 20)
            model.learn_many(random.permutation(np.delete(source, rows, axis=0)), domain="source")
            model.learn_many(source[rows], y[rows])
            scores.append(arriving(model, target, truth)[100:].mean())
        show(title, f"{100 * np.mean(scores):.1f}")


def arriving(model, X, y):
    """Predict each row, then learn it without its label. Tell which were right."""
    right = []
    for values, label in zip(X.tolist(), y, strict=True):
        x = dict(enumerate(values))
        right.append(model.predict_one(x) == label)
        model.learn_one(x)
    return np.array(right)


def gas(folder):
    """Gas drift: batch 1 to each of seven later ones, mean accuracy over them and 10 seeds."""
    (source, y), *later = data.gas(folder)
    wrappers = adapt.DomainScaler, adapt.CORAL, adapt.SubspaceAlignment, adapt.ImportanceWeighted
    show("model", "accuracy")
    for wrapper in None, *wrappers:
        scores = []
        for seed, (target, truth) in enumerate(later * 10):
            model = tracking.LinearClassifier()
            model = wrapper(model) if wrapper else model
            teach(model, np.random.default_rng(seed), source, y, target, interleaved=False)
            scores.append(accuracy(model, target, truth))
        show(wrapper.__name__ if wrapper else "LinearClassifier", f"{np.mean(scores):.1f}")


def pixel_model():
    return tracking.LinearClassifier(scale=False)


def digits(folder):
    """Accuracy on all of the target, interleaved, mean and deviation of 5 seeds."""
    domains = data.digits(folder)

    def network(alignment, **more):
        return lambda seed: adapt.AlignedNetwork(alignment, scale=False, seed=seed, **more)

    models = {
        "network, source only": network("reversal", strength=0),
        **{f"network, {each}": network(each) for each in ALIGNMENTS},
        "linear, source only": lambda seed: pixel_model(),
        "linear, SelfLabeling": lambda seed: adapt.SelfLabeling(pixel_model()),
        "linear, DomainScaler": lambda seed: adapt.DomainScaler(pixel_model(), scale=False),
        "linear, CORAL": lambda seed: adapt.CORAL(pixel_model(), 0.1, scale=False),
        "linear, SubspaceAlignment": lambda seed: adapt.SubspaceAlignment(
            pixel_model(), 30, scale=False
        ),
    }
    show("model", "MNIST to USPS", "USPS to MNIST")
    for title, make in models.items():
        cells = []
        for (source, y), (target, truth) in itertools.permutations(domains.values()):
            trained = (
                teach(make(s), np.random.default_rng(s), source, y, target) for s in range(5)
            )
            scores = [accuracy(model, target, truth) for model in trained]
            cells.append(f"{np.mean(scores):.1f} ± {np.std(scores):.1f}")
        show(title, *cells)


def source_free(folder):
    """Accuracy after some target labels, on 1,000 other target rows, mean of 5 seeds."""
    domains = data.digits(folder)
    show("pair", "labels", "frozen", "SourceFree", "new model", "source model trained on")
    for (a, b), count in itertools.product(itertools.permutations(domains), (20, 100)):
        scores = []
        for seed in range(5):
            random, old = np.random.default_rng(seed), pixel_model()
            old.learn_many(*shuffled(random, *domains[a]))
            X, y = shuffled(random, *domains[b])
            frozen = accuracy(old, X[-1000:], y[-1000:])
            models = adapt.SourceFree(old), pixel_model(), old.clone(include_attributes=True)
            for model in models:
                model.learn_many(X[:count], y[:count])
            scores.append([frozen, *(accuracy(model, X[-1000:], y[-1000:]) for model in models)])
        show(f"{a} to {b}", count, *(f"{score:.1f}" for score in np.mean(scores, axis=0)))


def transfer(folder, labels=30, seeds=10):
    """Accuracy on 300 target rows after 30 labels, mean of 10 seeds."""
    show("data", "target", "Transfer", "untrained source", "new converging", "new tracking")
    for name, (X, y) in data.digits(folder).items():
        X, y = shuffled(np.random.default_rng(0), X, y)
        is_old, halved = np.arange(len(y)) < len(y) // 2, X.reshape(-1, 8, 2, 8, 2).mean((2, 4))
        for title, old, new, rows in (
            ("8 by 8 pixels", is_old, ~is_old, halved.reshape(-1, 64)),
            ("5 to 9, from 0 to 4", is_old & (y < 5), ~is_old & (y >= 5), X),
        ):
            source, scores = tracking.ConvergingClassifier(), []
            source.learn_many(X[old], y[old])
            for random in map(np.random.default_rng, range(seeds)):
                target, truth = shuffled(random, rows[new], y[new])
                blank = tracking.ConvergingClassifier, tracking.TrackingClassifier
                models = [adapt.Transfer(source), adapt.Transfer(pixel_model())]
                models += [each() for each in blank]
                for model in models:
                    model.learn_many(target[:labels], truth[:labels])
                scores.append([accuracy(model, target[-300:], truth[-300:]) for model in models])
            show(name, title, *(f"{score:.1f}" for score in np.mean(scores, axis=0)))


def label_shift(folder):
    """Points gained over ten blocks of 1,000 rows, with shift / without, mean of 10 seeds."""
    rows = load(folder / "streams", "insects_gradual")[0]
    show("data", "plain", "em", "bbse")
    for name, (X, y) in {"insects": data.as_arrays(rows), **data.digits(folder)}.items():
        scores = np.zeros((2, 3, 10))
        for is_shifted, seed in itertools.product((0, 1), range(10)):
            random = np.random.default_rng(seed)
            rest, truth = shuffled(random, X - X.mean(axis=0), y)
            half, shares = len(y) // 2, np.bincount(y) / len(y)
            blocks = []
            for _ in range(10):
                mix = random.dirichlet([0.5] * len(shares)) if is_shifted else shares
                odds = (mix / np.bincount(truth[half:]))[truth[half:]]
                blocks.append(half + random.choice(len(odds), 1000, p=odds / odds.sum()))
            test = np.concatenate(blocks)
            for k, method in enumerate((None, "em", "bbse")):
                model = adapt.LabelShift(pixel_model(), method) if method else pixel_model()
                model.learn_many(rest[:half], truth[:half])
                scores[is_shifted, k, seed] = 100 * arriving(model, rest[test], truth[test]).mean()
        still, moved = scores.mean(axis=2)
        gains = (f"{moved[k] - moved[0]:+.1f} / {still[k] - still[0]:+.1f}" for k in (1, 2))
        show(name, f"{moved[0]:.1f} / {still[0]:.1f}", *gains)
