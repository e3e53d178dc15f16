//! Disjoint sets of small integers.

/// A partition of `0..n`, in which each set is known by its least member.
#[derive(Debug, Clone)]
pub struct Partition(Vec<usize>);

impl Partition {
    pub fn new(size: usize) -> Self {
        Self((0..size).collect())
    }

    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Puts all these members in one set.
    pub fn join(&mut self, members: impl IntoIterator<Item = usize>) {
        let mut least = None;
        for member in members {
            let root = self.find(member);
            let other = least.unwrap_or(root);
            self.0[root.max(other)] = root.min(other);
            least = Some(root.min(other));
        }
    }

    /// The sets that hold any of `members`, each listing those of them that it holds.
    pub fn groups(&mut self, members: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut index = vec![usize::MAX; self.0.len()];
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for member in members {
            let root = self.find(member);
            if index[root] == usize::MAX {
                index[root] = groups.len();
                groups.push(Vec::new());
            }
            groups[index[root]].push(member);
        }
        groups
    }
}
