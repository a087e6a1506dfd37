"""A beam that bends under its own weight, with scikit-fem."""

import numpy as np
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity

mesh = skfem.MeshTet.init_tensor(np.linspace(0, 5, 61), *[np.linspace(0, 1, 13)] * 2)
basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTetP1()))
stiffness = skfem.asm(linear_elasticity(*lame_parameters(1e3, 0.3)), basis)
weight = skfem.asm(skfem.LinearForm(lambda v, _: -v[2]), basis)
clamped = basis.get_dofs(lambda x: x[0] == 0)
displacement = skfem.solve(*skfem.condense(stiffness, weight, D=clamped))
print(np.abs(displacement).max())
