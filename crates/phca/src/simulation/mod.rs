//! Runs of a model, drawn at random.
