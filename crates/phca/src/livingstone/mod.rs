//! Livingstone 2 models and scripts.
