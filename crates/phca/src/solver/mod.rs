//! Valued constraint problems, solved best first. It knows nothing of automata.
