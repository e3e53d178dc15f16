//! The expectation step: forward and backward through each log, on each piece's lattice.

use std::collections::BTreeMap;
use std::ops::Range;

use super::draws::{Draw, Draws};
use super::lattice::{Lattice, Lister, Piece, keep_heaviest};
use super::objective::Expected;
use super::{Data, Sheet, Unknowns};
use crate::model::{Scale, SignalId, Value};
use crate::{ErrorKind, Place, Plan, Result, Row};

/// The most states of one piece that are carried from a row to the next.
const MOST_STATES: usize = 512;
/// A state this far behind the likeliest is dropped, and so is so small a share of a row.
const NEGLIGIBLE: f64 = 1e-60;
const LEAST_SHARE: f64 = 1e-7;

/// What the logs say of all that is hidden. Rows are numbered through all the logs in turn.
#[derive(Debug, Default)]
pub struct Posterior {
    /// By event, how often it is expected to have happened.
    pub counts: Vec<f64>,
    /// By numeric reading and case, the rows in which it may apply, each with its probability.
    pub shares: BTreeMap<(SignalId, usize), Vec<(usize, f64)>>,
    /// By discrete reading with a memory, how far above its expected value it is in each row.
    pub errors: BTreeMap<SignalId, Vec<f64>>,
    /// Whether any row has more than one likely arc.
    pub is_uncertain: bool,
    /// By log, how many rows fit no state, and how many only states that defy its labels.
    pub unexplained: BTreeMap<usize, usize>,
    pub disobedient: BTreeMap<usize, usize>,
}

pub struct Smoother<'a> {
    sheets: &'a [&'a Sheet],
    lattices: Vec<Lattice>,
    pub draws: Draws,
}

/// The states that one log may be in, each with its forward probability and its arcs.
#[derive(Default)]
struct Trellis {
    states: Vec<(u32, f64, Range<usize>)>,
    /// By step from the one before the first, where its states begin.
    starts: Vec<usize>,
}

impl<'a> Smoother<'a> {
    pub fn new(unknowns: &Unknowns, plan: &Plan, data: &Data, sheets: &'a [&'a Sheet]) -> Self {
        let matters = |piece: &Piece| {
            unknowns.reaches.iter().any(|reach| {
                let mut signals =
                    reach.cases().into_iter().map(|it| it.0).chain(reach.memories.clone());
                reach.chances || signals.any(|signal| piece.reads(signal))
            })
        };
        let pieces = Piece::all(plan).into_iter().filter(matters);
        let lattices = pieces.map(|piece| Lattice::new(piece, data, sheets)).collect();
        Self { sheets, lattices, draws: Draws::default() }
    }

    pub fn is_pruned(&self) -> bool {
        self.lattices.iter().any(|lattice| lattice.pruned)
    }

    pub fn smooth(&mut self, plan: &Plan, expected: &Expected) -> Result<Posterior> {
        let (model, mut posterior) = (plan.model(), Posterior::default());
        let (memories, rows) = (model.memories(), expected.rows);
        self.draws.probabilities = self.draws.under(plan);
        let mut lister = Lister { plan, sheets: self.sheets, draws: &mut self.draws };
        for lattice in &mut self.lattices {
            lattice.reweigh(&lister.draws.probabilities);
            let weights = |&signal: &SignalId| {
                weights(plan, expected, Scale::new(model, signal, memories[signal]))
            };
            let weights: Vec<_> = lattice.piece.numbers.iter().map(weights).collect();
            let (mut uses, mut first) = (Vec::new(), 0);
            for (log, sheet) in self.sheets.iter().enumerate() {
                let mut pass =
                    Pass { lattice, lister: &mut lister, weights: &weights, log, first, rows };
                let trellis = pass.forward(&mut posterior)?;
                pass.backward(&trellis, &mut uses, &mut posterior);
                first += sheet.course.rows;
            }
            posterior.counts.resize(lister.draws.probabilities.len(), 0.0);
            for (arc, used) in lattice.arcs.iter().zip(uses) {
                arc.events.iter().for_each(|&(event, power)| {
                    posterior.counts[event as usize] += used * f64::from(power)
                });
            }
        }
        Ok(posterior)
    }
}

/// A numeric reading's count of cases, and each row's weights in turn. They are 0 if it is empty.
fn weights(plan: &Plan, expected: &Expected, mut scale: Scale) -> (usize, Vec<f64>) {
    let (signal, mut row) = (scale.signal, Row::new(plan.model()));
    let (numbers, cases) = (&expected.numbers[signal], &expected.cases[signal]);
    let mut all = Vec::with_capacity(numbers.len() * cases.len());
    for (at, &number) in numbers.iter().enumerate() {
        scale.weigh(&mut row, number, |case| [cases[case][0][at], cases[case][1][at]]);
        all.extend_from_slice(row.weights(signal));
        all.resize((at + 1) * cases.len(), 0.0);
    }
    (cases.len(), all)
}

/// One piece in one log.
struct Pass<'a, 'b> {
    lattice: &'a mut Lattice,
    lister: &'a mut Lister<'b>,
    weights: &'a [(usize, Vec<f64>)],
    log: usize,
    /// The number of its first row, and how many all the logs have.
    first: usize,
    rows: usize,
}

impl Pass<'_, '_> {
    /// An arc's weight at a step, counted from the one before the first row.
    #[inline]
    fn weight(&self, arc: usize, step: usize) -> f64 {
        let arc = &self.lattice.arcs[arc];
        let factor = |(&case, (count, all)): (&Value, &(usize, Vec<f64>))| {
            Some(all[(self.first + step - 1) * count + usize::from(case)]).filter(|&it| it > 0.0)
        };
        arc.weight * arc.cases.iter().zip(self.weights).filter_map(factor).product::<f64>()
    }

    fn forward(&mut self, posterior: &mut Posterior) -> Result<Trellis> {
        let (mut trellis, mut live, mut sums) = (Trellis::default(), vec![(0, 1.0)], Vec::new());
        for step in 0..self.lattice.course[self.log].len() {
            let (start, mut situation) =
                (trellis.states.len(), self.lattice.course[self.log][step]);
            let mut next: Vec<(u32, f64)> = Vec::new();
            for is_retry in [false, true] {
                trellis.states.truncate(start);
                for &(state, probability) in &live {
                    let arcs = self.lattice.leaving(state, situation, self.lister);
                    sums.resize(self.lattice.state_count(), 0.0);
                    for arc in arcs.clone() {
                        let (to, weight) =
                            (self.lattice.arcs[arc].next, probability * self.weight(arc, step));
                        next.extend(
                            (sums[to as usize] == 0.0 && weight > 0.0).then_some((to, 0.0)),
                        );
                        sums[to as usize] += weight;
                    }
                    trellis.states.push((state, probability, arcs));
                }
                if !next.is_empty() {
                    break;
                } else if is_retry {
                    let message = format!(
                        "the model is stuck at step {}, whatever is read",
                        step.saturating_sub(1)
                    );
                    return Err(ErrorKind::Stuck
                        .error(message)
                        .at(Place::file(&self.lister.sheets[self.log].name)));
                }
                *posterior.unexplained.entry(self.log).or_default() += 1;
                situation = self.lattice.unread(self.lister.plan, situation);
            }
            next.iter_mut()
                .for_each(|(state, sum)| *sum = std::mem::take(&mut sums[*state as usize]));
            let top = next.iter().map(|it| it.1).fold(0.0, f64::max);
            next.iter_mut().for_each(|it| it.1 /= top);
            next.retain(|it| it.1 > NEGLIGIBLE);
            self.lattice.pruned |= keep_heaviest(&mut next, MOST_STATES, |it| it.1);
            trellis.starts.push(start);
            live = next;
        }
        Ok(trellis)
    }

    /// Adds to each arc's expected uses, and to the rest of the posterior.
    fn backward(&self, trellis: &Trellis, uses: &mut Vec<f64>, posterior: &mut Posterior) {
        let (lattice, mut end) = (&*self.lattice, trellis.states.len());
        uses.resize(lattice.arcs.len(), 0.0);
        // By state, the weight of all that follows it, at the next step and at this one.
        let (mut later, mut now) =
            (vec![1.0; lattice.state_count()], vec![0.0; lattice.state_count()]);
        let (mut taken, mut last_states) = (Vec::new(), None::<Range<usize>>);
        let mut shares: Vec<Vec<Vec<(usize, f64)>>> =
            self.weights.iter().map(|it| vec![Vec::new(); it.0]).collect();
        for (step, &start) in trellis.starts.iter().enumerate().rev() {
            taken.clear();
            for (state, probability, arcs) in &trellis.states[start..end] {
                for arc in arcs.clone() {
                    let weight = self.weight(arc, step) * later[lattice.arcs[arc].next as usize];
                    now[*state as usize] += weight;
                    taken.push((arc, probability * weight));
                }
            }
            let total: f64 = taken.iter().map(|it| it.1).sum::<f64>().max(f64::MIN_POSITIVE);
            for &(at, weight) in taken.iter().filter(|it| it.1 > 0.0) {
                let (arc, share) = (&lattice.arcs[at], weight / total);
                uses[at] += share;
                posterior.is_uncertain |= (0.02..0.98).contains(&share);
                if share > 0.5 && !arc.obeys_labels() {
                    *posterior.disobedient.entry(self.log).or_default() += 1;
                }
                let Some(row) = (self.first + step).checked_sub(1).filter(|_| share > LEAST_SHARE)
                else {
                    continue;
                };
                for ((&case, (count, all)), shares) in
                    arc.cases.iter().zip(self.weights).zip(&mut shares)
                {
                    let shares = &mut shares[usize::from(case)];
                    match shares.last_mut() {
                        _ if all[row * count] == 0.0 => {}
                        Some(last) if last.0 == row => last.1 += share,
                        _ => shares.push((row, share)),
                    }
                }
                for &(signal, draw, cell) in &arc.remembered {
                    let errors =
                        posterior.errors.entry(signal).or_insert_with(|| vec![0.0; self.rows]);
                    errors[row] += share * (f64::from(cell) - self.mean(signal, draw));
                }
            }
            match last_states.replace(start..end) {
                Some(last) => trellis.states[last].iter().for_each(|it| later[it.0 as usize] = 0.0),
                None => later.fill(0.0),
            }
            trellis.states[start..end].iter().for_each(|it| now[it.0 as usize] /= total);
            std::mem::swap(&mut later, &mut now);
            end = start;
        }
        for (&signal, cases) in lattice.piece.numbers.iter().zip(shares) {
            for (case, rows) in cases.into_iter().enumerate() {
                posterior.shares.entry((signal, case)).or_default().extend(rows.into_iter().rev());
            }
        }
    }

    /// The expected place among its values of a reading that a draw gives.
    fn mean(&self, signal: SignalId, draw: usize) -> f64 {
        let (plan, draws) = (self.lister.plan, &*self.lister.draws);
        let Some((Draw::Outputs(mechanism, _), _)) = draws.known.get_index(draw) else {
            return 0.0;
        };
        let variable = plan.model().signals[signal].variable;
        let at = plan.mechanisms()[*mechanism].outputs.partition_point(|&output| output < variable);
        let sums = |(mean, all), (event, outcome): (usize, &super::draws::Outcome)| {
            (
                mean + draws.probabilities[event] * outcome[at] as f64,
                all + draws.probabilities[event],
            )
        };
        let (mean, all) = draws.events(draw).fold((0.0, 0.0), sums);
        mean / all
    }
}
