//! The bound on the work of one step, or of one report.

/// What is left of `max_work`. All the tries of one step share it.
///
/// Its unit is one hypothesis put to the test: a marking, whole or partial, that is weighed against
/// a row beyond those that the method carries. In the solver, that is a call or a conflict. A
/// method that runs out still gives its best answer so far.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    left: Option<u64>,
    cut_short: bool,
}

impl Budget {
    pub fn new(max_work: Option<u64>) -> Self {
        Self { left: max_work, cut_short: false }
    }

    /// None if the caller set no bound, which leaves each method to its own limits.
    pub fn left(&self) -> Option<u64> {
        self.left
    }

    pub fn spend(&mut self, hypotheses: u64) {
        self.left = self.left.map(|left| left.saturating_sub(hypotheses));
    }

    /// For a method that counts down from [`Budget::left`] by itself.
    pub fn leave(&mut self, hypotheses: u64) {
        self.left = self.left.map(|left| left.min(hypotheses));
    }

    pub fn is_spent(&self) -> bool {
        self.left == Some(0)
    }

    /// Notes whether work was left undone, under this bound or a method's own.
    pub fn cut_short_if(&mut self, undone: bool) {
        self.cut_short |= undone;
    }

    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }
}
