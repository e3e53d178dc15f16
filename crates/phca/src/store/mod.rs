//! Files: models, compiled plans and checkpoints.
