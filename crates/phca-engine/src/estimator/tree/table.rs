//! A node's table, and the flat list of products that takes it through a step.
//!
//! A join's table holds the probability of its own class with its two children's. A leaf's holds
//! that of its class with its state. Tables are sparse, and only their *listed* entries have
//! products. An entry that products lead to is on the *frontier* until it is likely enough to list.
//!
//! The list serves for any row, and one row rules out much of it. So each pass notes the products
//! that still *fit*, and the next pass visits only those. Of these, most are too faint to matter
//! unless a later row is a surprise. They are carried on, but all else reads the *likely* ones.
//!
//! Invariants, which `Table::check` asserts: every product starts from a listed entry, and each
//! that fits leads to the entry that the three edges' maps give it. A changed map unlinks all
//! products, and `link` restores those that fit before they are added up.

use serde::{Deserialize, Serialize};

use super::edge::{Class, Edge, Value, ValueId, ValueSum};
use super::selection::Selection;
use super::tuning::{FEW_PRODUCTS, LEAST_ENTRY, MAX_CLASSES};

crate::index! {
    /// An entry of a table.
    EntryId
}

/// The target of a product that is not linked. It is empty at the end of a step.
const NOWHERE: EntryId = EntryId(0);

/// Where an entry is in its table.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Key {
    /// The left child's class, or a leaf's state.
    pub left: u32,
    /// The right child's class, or 0.
    pub right: Class,
    pub own: Class,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Product {
    /// After the upward pass its weight, and after the downward pass its probability.
    pub weight: f64,
    pub entry: EntryId,
    /// The value of the node's own edge that it adds to.
    pub value: ValueId,
    /// The left child's value, or a leaf's move.
    pub left: u32,
    /// The right child's value, or a leaf's next state.
    pub right: u32,
    /// A leaf's present state, or the bits of a join's factor. It fills what would be padding.
    pub from: u32,
    /// The entry that it adds to at the next step.
    pub target: EntryId,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Table {
    pub products: Vec<Product>,
    /// How many products at the end are ruled out by a leaf's own readings. Passes skip them.
    idle: usize,
    /// By entry, its probability before the row.
    pub weights: Vec<f64>,
    /// By entry, its probability before the next row.
    pub next: Vec<f64>,
    pub keys: Vec<Key>,
    pub listed: Vec<EntryId>,
    /// Each with the weight above which it is to be listed.
    frontier: Vec<(EntryId, f64)>,
    /// The entries that have just left the frontier, and have no products yet.
    pub promoted: Vec<EntryId>,
    /// In a long list, the places of the products that fit.
    fitting: Selection,
    /// The places of the likely products.
    likely: Selection,
}

/// A dense index that is all 0 between uses. It is shared, since most of it is never touched.
#[derive(Debug, Clone, Default)]
pub struct Slots(Vec<u32>);

impl Slots {
    pub fn reserve(&mut self, size: usize) -> &mut [u32] {
        if self.0.len() < size {
            self.0.resize(size, 0);
        }
        &mut self.0
    }
}

impl Product {
    #[inline]
    pub fn new(entry: EntryId, value: ValueId, left: u32, right: u32) -> Self {
        Self { weight: 0.0, entry, value, left, right, from: 0, target: NOWHERE }
    }

    #[inline(always)]
    fn distribute(
        &mut self,
        own: &[Value],
        next: &mut [f64],
        pass_on: &mut impl FnMut(&Self, f64),
    ) {
        let probability = self.weight * own[self.value].share;
        self.weight = probability;
        next[self.target] += probability;
        pass_on(self, probability);
    }
}

impl Table {
    pub fn new(entries: impl IntoIterator<Item = (Key, f64)>) -> Self {
        let (keys, weights): (Vec<_>, Vec<_>) =
            [(Key::default(), 0.0)].into_iter().chain(entries).unzip();
        let promoted = (1..keys.len()).map(EntryId::new).collect();
        Self { next: weights.clone(), keys, weights, promoted, ..Self::default() }
    }

    /// The entries that have weight at the next step.
    pub fn live(&self) -> impl Iterator<Item = EntryId> + '_ {
        self.listed.iter().chain(&self.promoted).copied()
    }

    /// Whether it is worth noting which products fit.
    #[inline(always)]
    fn is_long(&self) -> bool {
        self.products.len() - self.idle > FEW_PRODUCTS
    }

    /// Sets aside the products that fail a test, until it is called again. It must be, after products
    /// are added.
    #[inline]
    pub fn set_aside(&mut self, is_possible: impl Fn(&Product) -> bool) {
        let mut kept = 0;
        for at in 0..self.products.len() {
            if is_possible(&self.products[at]) {
                self.products.swap(kept, at);
                kept += 1;
            } else {
                self.products[at].weight = 0.0;
            }
        }
        self.idle = self.products.len() - kept;
    }

    /// Gives each product its weight, from its entry's, and adds that to its value.
    #[inline(always)]
    pub fn collect(&mut self, sums: &mut [ValueSum], below: impl Fn(&Product) -> f64) {
        let (long, busy) = (self.is_long(), self.products.len() - self.idle);
        let (weights, products) = (&self.weights[..], &mut self.products[..busy]);
        if !long {
            for (at, product) in products.iter_mut().enumerate() {
                product.weight = weights[product.entry] * below(product);
                sums[product.value][at % 4] += product.weight;
            }
            return;
        }
        self.fitting.select(
            products.len(),
            #[inline(always)]
            |at| {
                let product = &mut products[at];
                product.weight = weights[product.entry] * below(product);
                (at, product.weight > 0.0)
            },
        );
        for (nth, at) in self.fitting.iter().enumerate() {
            sums[products[at].value][nth % 4] += products[at].weight;
        }
    }

    /// Turns each product's weight into its probability, and adds that to the next table. Those
    /// above `floor` are the likely ones.
    #[inline(always)]
    pub fn distribute(
        &mut self,
        own: &[Value],
        floor: f64,
        mut pass_on: impl FnMut(&Product, f64),
    ) {
        let (long, busy) = (self.is_long(), self.products.len() - self.idle);
        let (products, next) = (&mut self.products[..busy], &mut self.next[..]);
        next.fill(0.0);
        if long {
            let fitting = self.fitting.places();
            for &at in fitting {
                products[at as usize].distribute(own, next, &mut pass_on);
            }
            self.likely.select(fitting.len(), |nth| {
                (fitting[nth] as usize, products[fitting[nth] as usize].weight > floor)
            });
        } else {
            for product in products.iter_mut() {
                product.distribute(own, next, &mut pass_on);
            }
            self.likely.select(products.len(), |at| (at, products[at].weight > floor));
        }
    }

    /// The likely products. It serves from a pass until products are next added or removed.
    #[inline(always)]
    pub fn likely(&self) -> impl ExactSizeIterator<Item = &Product> {
        let products = &self.products[..];
        self.likely.iter().map(move |at| &products[at])
    }

    /// Whether a product that fits leads nowhere.
    #[inline(always)]
    pub fn is_unlinked(&self) -> bool {
        self.next[NOWHERE] > 0.0
    }

    pub fn unlink(&mut self) {
        self.products.iter_mut().for_each(|product| product.target = NOWHERE);
        self.next[NOWHERE] = 1.0;
    }

    /// Points the products that lead nowhere at the entry with the key that `target` gives, if any,
    /// and adds up the next table. `lefts` and `rights` bound those parts of every key.
    #[inline]
    pub fn link(
        &mut self,
        [lefts, rights]: [usize; 2],
        slots: &mut Slots,
        target: impl Fn(&Product) -> Option<Key>,
    ) {
        let slots = slots.reserve(lefts * rights * MAX_CLASSES);
        let slot = |key: Key| {
            (usize::from(key.own) * lefts + key.left as usize) * rights + usize::from(key.right)
        };
        (0..).zip(&self.keys).skip(1).for_each(|(id, &key)| slots[slot(key)] = id);
        self.next.fill(0.0);
        // A short list is linked whole, which spares later rows.
        let (long, fitting) = (self.is_long(), self.fitting.places());
        for nth in 0..if long { fitting.len() } else { self.products.len() } {
            let product = &mut self.products[if long { fitting[nth] as usize } else { nth }];
            if product.target == NOWHERE
                && (product.weight > 0.0 || !long)
                && let Some(key) = target(product)
            {
                let known = &mut slots[slot(key)];
                if *known == 0 {
                    *known = self.keys.len() as u32;
                    self.frontier.push((EntryId(*known), 0.0));
                    self.keys.push(key);
                    self.next.push(0.0);
                }
                product.target = EntryId(*known);
            }
            self.next[product.target] += product.weight;
        }
        self.keys[1..].iter().for_each(|&key| slots[slot(key)] = 0);
        self.weights.resize(self.keys.len(), 0.0);
    }

    /// Lists the entries of the frontier that weigh more than their `floor`. Returns the weight of
    /// the rest, which is lost.
    #[inline(always)]
    pub fn promote(&mut self, floor: impl Fn(Key) -> f64) -> f64 {
        let mut lost = 0.0;
        self.frontier.retain_mut(|(entry, bound)| {
            *bound = floor(self.keys[*entry]).max(LEAST_ENTRY);
            let worthy = self.next[*entry] > *bound;
            if worthy {
                self.promoted.push(*entry);
            } else {
                lost += self.next[*entry];
            }
            !worthy
        });
        lost
    }

    /// Whether the products or the frontier need attention.
    #[inline(always)]
    pub fn is_unfinished(&self) -> bool {
        let has_risen = |any, &(entry, bound): &(EntryId, f64)| any | (self.next[entry] > bound);
        self.is_unlinked() || self.frontier.iter().fold(false, has_risen)
    }

    /// Makes the next table the present one.
    #[inline(always)]
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.weights, &mut self.next);
    }

    /// Zeroes the weights that could soon underflow.
    #[inline(always)]
    pub fn flush(&mut self) {
        for weight in &mut self.weights {
            *weight = if *weight > LEAST_ENTRY { *weight } else { 0.0 };
        }
    }

    /// Removes the frontier, and the entries that `keep` refuses, with their products.
    pub fn retain(&mut self, keep: impl Fn(Key, f64) -> bool) {
        let mut ids = vec![NOWHERE; self.keys.len()];
        let (mut keys, mut weights) = (vec![Key::default()], vec![0.0]);
        for list in [&mut self.listed, &mut self.promoted] {
            list.retain_mut(|entry| {
                let (key, weight) = (self.keys[*entry], self.weights[*entry]);
                if keep(key, weight) {
                    ids[*entry] = EntryId::new(keys.len());
                    keys.push(key);
                    weights.push(weight);
                }
                *entry = ids[*entry];
                *entry != NOWHERE
            });
        }
        self.products.retain_mut(|product| {
            (product.entry, product.target) = (ids[product.entry], ids[product.target]);
            product.entry != NOWHERE
        });
        self.frontier.clear();
        self.idle = 0;
        self.next.clone_from(&weights);
        (self.keys, self.weights) = (keys, weights);
    }

    /// Removes every product, so that all entries are listed again.
    pub fn unlist(&mut self) {
        self.products.clear();
        self.idle = 0;
        self.listed.append(&mut self.promoted);
        std::mem::swap(&mut self.listed, &mut self.promoted);
    }

    /// Removes the values of the node's edge that no product makes.
    pub fn drop_unmade_values(&mut self, edge: &mut Edge) {
        let mut made = vec![false; edge.values.len()];
        self.products.iter().for_each(|product| made[product.value] = true);
        if made.contains(&false) && edge.renumbered.is_none() {
            let ids = &edge.retain(&made).ids;
            self.products.iter_mut().for_each(|p| p.value = ids[p.value].unwrap_or_default());
        }
    }

    /// Asserts the invariants, and that the products' probabilities sum to 1.
    pub fn check(&self) {
        let mut listed = vec![false; self.keys.len()];
        self.listed.iter().for_each(|&entry| listed[entry] = true);
        assert!(self.products.iter().all(|product| listed[product.entry]));
        assert_eq!(self.keys.len(), 1 + self.live().count() + self.frontier.len());
        assert!(self.next[NOWHERE] < 1e-200, "{} is unmapped", self.next[NOWHERE]);
        let total: f64 = self.products.iter().map(|product| product.weight).sum();
        assert!((total - 1.0).abs() < 1e-6, "a table's probabilities sum to {total}");
    }
}
