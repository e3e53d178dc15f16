//! The modelling language: text in, a [`Model`](crate::Model) out.
