"""Derivatives of whole functions: `grad`, `jacobian`, `jvp` and `gradcheck`."""
