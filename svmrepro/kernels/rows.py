"""A few rows of an RBF kernel matrix at a time, in compiled code.

BLAS copies its operands before it multiplies them, which for a few rows takes longer than the
product. These loops take two rows at once, so that each feature is read half as often.
"""

from numpy import ndarray

from svmrepro.kernels.vectors import row_to_rbf
from svmrepro.runtime.compiled import compiled


@compiled
def two_rbf_rows(
    samples: tuple[ndarray, ndarray],
    own_norms: tuple[float, float],
    features: ndarray,
    norms: ndarray,
    start: int,
    gamma: float,
    out: tuple[ndarray, ndarray],
) -> None:
    """K between two samples and the columns of `features` from `start` on, to the end of `out`.

    The rows of `out` must differ.
    """
    (x, z), (first, second) = samples, out
    for k in range(len(first)):
        first[k] = second[k] = 0.0
    fa = fb = fc = fd = waiting = 0
    for f in range(len(features)):
        # Centred pixels and counts are often zero, and then add nothing.
        if x[f] or z[f]:
            fa, fb, fc, fd, waiting = f, fa, fb, fc, waiting + 1
        if waiting == 4:
            a, b = features[fa][start:], features[fb][start:]
            c, d = features[fc][start:], features[fd][start:]
            xa, xb, xc, xd, za, zb, zc, zd = x[fa], x[fb], x[fc], x[fd], z[fa], z[fb], z[fc], z[fd]
            for k in range(len(first)):
                ak, bk, ck, dk = a[k], b[k], c[k], d[k]
                first[k] = first[k] + xa * ak + xb * bk + xc * ck + xd * dk
                second[k] = second[k] + za * ak + zb * bk + zc * ck + zd * dk
            waiting = 0
    for index in range(waiting):
        f = (fa, fb, fc)[index]
        a, xa, za = features[f][start:], x[f], z[f]
        for k in range(len(first)):
            first[k] += xa * a[k]
            second[k] += za * a[k]
    row_to_rbf(first, own_norms[0], norms[start:], gamma)
    row_to_rbf(second, own_norms[1], norms[start:], gamma)


@compiled
def rbf_square(features: ndarray, norms: ndarray, gamma: float, out: ndarray) -> None:
    """The symmetric matrix of the columns of `features`, from its lower triangle."""
    size = len(norms)
    out[0, 0] = 1.0
    for i in range(size % 2, size, 2):
        width = min(size, (i + 17) // 16 * 16)  # whole vectors are quicker than a shorter row
        samples, rows = (features[:, i], features[:, i + 1]), (out[i][:width], out[i + 1][:width])
        two_rbf_rows(samples, (norms[i], norms[i + 1]), features, norms, 0 * i, gamma, rows)
    for start in range(0, size, 64):
        for i in range(min(start + 64, size)):
            row = out[i]
            for j in range(max(start, i + 1), min(start + 64, size)):
                row[j] = out[j, i]


@compiled
def rbf_block(left: tuple, right: tuple, gamma: float, out: ndarray) -> None:
    """K between two sets, each given as features and norms. `out` needs a spare last row."""
    (own, own_norms), (features, norms) = left, right
    for i in range(0, len(own_norms), 2):
        j = min(i + 1, len(own_norms) - 1)
        samples, rows = (own[:, i], own[:, j]), (out[i], out[i + 1])
        two_rbf_rows(samples, (own_norms[i], own_norms[j]), features, norms, 0 * i, gamma, rows)
