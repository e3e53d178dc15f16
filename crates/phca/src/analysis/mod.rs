//! Why a diagnosis holds, and what a model can tell apart.
