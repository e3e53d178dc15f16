//! The filter in the model's own terms.

use super::Filter;
use crate::estimator::snapshot::Snapshot;

impl Filter {
    /// Its oldest frame, from which a run can look back as far as this one could.
    pub fn snapshot(&self) -> Snapshot {
        let now = self.population.snapshot();
        let frame = self.past.snapshots.first().unwrap_or(&now);
        let rows = self.past.rows.iter().map(|row| (row.clone(), 1)).collect();
        Snapshot { rows, ..self.population.describe(frame) }
    }
}
