"""Solvers for PSVM and UPSVM. `routes` chooses among them.

For samples xᵢ with real targets yᵢ and weights sᵢ (the diagonal of S), they solve

    UPSVM:  minimise  C/2 Σ sᵢ(yᵢ − xᵢ·w − b)² + ½‖w‖²
    PSVM:   the same, plus ½b²

which are Eqs. 19 and 10 of "A fast training algorithm for unbiased proximal SVM". With a kernel,
UPSVM takes xᵢ in the kernel's feature space, and PSVM takes row i of the kernel matrix K.
"""
