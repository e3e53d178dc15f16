//! What results say about a marking.

use super::{LocationId, Marking, Model};

impl Model {
    /// The marked faults, composites too, sorted.
    #[doc(hidden)]
    pub fn faults_in(&self, marking: &[LocationId]) -> Marking {
        let marked = marking.iter().flat_map(|&primitive| self.ancestry(primitive));
        let mut faults: Marking =
            marked.filter(|&location| self.locations[location].fault).collect();
        faults.sort_unstable();
        faults.dedup();
        faults
    }

    /// The locations that results name for a marking, sorted: the innermost that were written.
    #[doc(hidden)]
    pub fn shown(&self, marking: &[LocationId]) -> Marking {
        let written = |&primitive: &LocationId| {
            let nearest =
                self.ancestry(primitive).find(|&outer| !self.locations[outer].generated)?;
            let location = &self.locations[nearest];
            (location.parent.is_some() && !self.parts[location.part].generated).then_some(nearest)
        };
        let mut shown: Marking = marking.iter().filter_map(written).collect();
        shown.sort_unstable_by(|a, b| b.cmp(a));
        shown.dedup_by(|outer, inner| self.subtree(*outer).contains(inner));
        shown.reverse();
        shown
    }

    /// The names that results give for a marking, sorted.
    #[doc(hidden)]
    pub fn marking_names(&self, marking: &[LocationId]) -> Vec<String> {
        let mut names: Vec<String> =
            self.shown(marking).iter().map(|&l| self.locations[l].name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}
