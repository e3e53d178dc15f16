//! Quantities worked out from columns, a step at a time. NaN stands for no number.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::channels::{Channel, Channels};
use crate::model::{Hold, Operator, Quantity, Statistic};

/// One operation. Its operands are earlier nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// A channel's number, and for how many more steps it lasts.
    Column(Channel, u64),
    Constant(u64),
    Magnitude(usize),
    Binary(Operator, usize, usize),
    Middle([usize; 3]),
    Window(Statistic, usize, usize),
}

/// Every derived quantity of a model, with shared parts worked out once.
#[derive(Debug, Clone, Default)]
pub(super) struct Formulas {
    nodes: Vec<Node>,
    known: FxHashMap<Node, usize>,
}

/// What the formulas remember.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct History {
    /// Each node's number at the last step.
    pub numbers: Vec<f64>,
    /// For each window, its operand's past, oldest first. Only the tail is in use.
    pasts: Vec<Vec<f64>>,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl Formulas {
    /// Adds a quantity whose columns last as `hold` says, and returns its node.
    pub fn add(&mut self, quantity: &Quantity, hold: Option<Hold>, channels: &Channels) -> usize {
        let mut add = |inner| self.add(inner, hold, channels);
        let node = match quantity {
            Quantity::Column(name) => Node::Column(
                channels.find(name).expect("every column that a model names is a channel"),
                hold.map_or(0, |hold| hold.steps.unwrap_or(u64::MAX)),
            ),
            Quantity::Constant(number) => Node::Constant(number.to_bits()),
            Quantity::Magnitude(inner) => Node::Magnitude(add(inner)),
            Quantity::Binary(operator, pair) => {
                Node::Binary(*operator, add(&pair[0]), add(&pair[1]))
            }
            Quantity::Middle(three) => Node::Middle(three.each_ref().map(add)),
            Quantity::Window(statistic, inner, steps) => {
                Node::Window(*statistic, add(inner), (*steps).clamp(1, Quantity::MAX_WINDOW))
            }
        };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn history(&self) -> History {
        let count = self.nodes.len();
        History {
            numbers: vec![f64::NAN; count],
            pasts: vec![Vec::new(); count],
            scratch: Vec::new(),
        }
    }

    /// Works out every node at `step`, from each channel's latest number and its step.
    pub fn step(&self, history: &mut History, latest: &[(f64, u64)], step: u64, period: f64) {
        let History { numbers, pasts, scratch } = history;
        for (index, (node, past)) in self.nodes.iter().zip(pasts).enumerate() {
            numbers[index] = match *node {
                Node::Column(channel, lasts) => match latest[channel] {
                    (number, seen) if step.saturating_sub(seen) <= lasts => number,
                    _ => f64::NAN,
                },
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Magnitude(inner) => numbers[inner].abs(),
                Node::Binary(operator, left, right) => {
                    apply(operator, numbers[left], numbers[right])
                }
                Node::Middle(three) => match three.map(|inner| numbers[inner]) {
                    three if three.iter().any(|number| number.is_nan()) => f64::NAN,
                    [a, b, c] => c.clamp(a.min(b), a.max(b)),
                },
                Node::Window(statistic, inner, steps) => {
                    let looks_back = matches!(statistic, Statistic::Change | Statistic::Previous);
                    let length = steps + usize::from(looks_back);
                    if past.len() >= 2 * length + 32 {
                        past.drain(..past.len() - length);
                    }
                    past.push(numbers[inner]);
                    match past.len().checked_sub(length) {
                        Some(start) => summarise(statistic, &past[start..], period, scratch),
                        None => f64::NAN,
                    }
                }
            };
        }
    }
}

fn apply(operator: Operator, left: f64, right: f64) -> f64 {
    match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if right == 0.0 => f64::NAN,
        Operator::Divide => left / right,
        _ if left.is_nan() || right.is_nan() => f64::NAN,
        Operator::Min => left.min(right),
        Operator::Max => left.max(right),
    }
}

/// A statistic needs a number at the newest step, so that old evidence is not counted again.
fn summarise(statistic: Statistic, window: &[f64], period: f64, scratch: &mut Vec<f64>) -> f64 {
    let now = window[window.len() - 1];
    let present = || window.iter().copied().filter(|number| !number.is_nan());
    let lowest = || present().fold(now, |a, b| if b < a { b } else { a });
    let highest = || present().fold(now, |a, b| if b > a { b } else { a });
    match statistic {
        Statistic::Previous => window[0],
        _ if now.is_nan() => now,
        Statistic::Change => now - window[0],
        Statistic::Mean => present().sum::<f64>() / present().count() as f64,
        Statistic::Lowest => lowest(),
        Statistic::Highest => highest(),
        Statistic::Spread if present().nth(1).is_none() => f64::NAN,
        Statistic::Spread => highest() - lowest(),
        Statistic::Slope => slope(window) / period,
        Statistic::Median => median(present(), scratch),
        Statistic::Jitter => {
            median(present().zip(present().skip(1)).map(|(a, b)| (b - a).abs()), scratch)
        }
    }
}

fn median(numbers: impl Iterator<Item = f64>, scratch: &mut Vec<f64>) -> f64 {
    scratch.clear();
    scratch.extend(numbers);
    let count = scratch.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = scratch.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        upper
    } else {
        upper.midpoint(below.iter().copied().fold(f64::MIN, f64::max))
    }
}

fn slope(window: &[f64]) -> f64 {
    // Measuring from the newest number keeps a large offset from swamping the sums.
    let now = window[window.len() - 1];
    let [mut count, mut xs, mut ys, mut xxs, mut xys] = [0.0; 5];
    for (x, y) in window.iter().enumerate().filter(|(_, y)| !y.is_nan()) {
        let (x, y) = (x as f64, y - now);
        [count, xs, ys, xxs, xys] = [count + 1.0, xs + x, ys + y, xxs + x * x, xys + x * y];
    }
    (count * xys - xs * ys) / (count * xxs - xs * xs)
}
