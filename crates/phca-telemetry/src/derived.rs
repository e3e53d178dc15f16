//! Quantities worked out from columns, a step at a time. NaN stands for no number.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::channels::{Channel, Channels};
use super::window::Window;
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
    /// The last number that a node had.
    Latest(usize),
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
    windows: Vec<Window>,
}

/// What a node works out, by which a saved history finds its place in an edited model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Label {
    /// The formula without its numbers.
    form: String,
    numbers: Vec<u64>,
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
                let (inner, steps) = (add(inner), (*steps).clamp(1, Quantity::MAX_WINDOW));
                match statistic {
                    Statistic::Jitter => {
                        Node::Window(Statistic::Median, self.stride(inner), steps.max(2) - 1)
                    }
                    _ => Node::Window(*statistic, inner, steps),
                }
            }
        };
        self.intern(node)
    }

    /// The size of the change since a node's last number.
    fn stride(&mut self, node: usize) -> usize {
        let latest = self.intern(Node::Latest(node));
        let before = self.intern(Node::Window(Statistic::Previous, latest, 1));
        let change = self.intern(Node::Binary(Operator::Subtract, node, before));
        self.intern(Node::Magnitude(change))
    }

    fn intern(&mut self, node: Node) -> usize {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn history(&self) -> History {
        let count = self.nodes.len();
        History { numbers: vec![f64::NAN; count], windows: vec![Window::default(); count] }
    }

    /// By node.
    pub fn labels(&self) -> Vec<Label> {
        let mut labels: Vec<Label> = Vec::new();
        for node in &self.nodes {
            let (name, operands, number) = match *node {
                Node::Column(channel, lasts) => (format!("Column{channel}"), vec![], Some(lasts)),
                Node::Constant(bits) => ("Constant".into(), vec![], Some(bits)),
                Node::Magnitude(inner) => ("Magnitude".into(), vec![inner], None),
                Node::Binary(operator, a, b) => (format!("{operator:?}"), vec![a, b], None),
                Node::Middle(three) => ("Middle".into(), three.into(), None),
                Node::Latest(inner) => ("Latest".into(), vec![inner], None),
                Node::Window(statistic, inner, steps) => {
                    (format!("{statistic:?}"), vec![inner], Some(steps as u64))
                }
            };
            let mut label = Label { form: name, numbers: number.into_iter().collect() };
            for operand in operands.into_iter().map(|operand| &labels[operand]) {
                label.form += &format!("({})", operand.form);
                label.numbers.extend(&operand.numbers);
            }
            labels.push(label);
        }
        labels
    }

    /// A saved history as these formulas', if it has theirs but for their numbers. Without its
    /// labels, it must have the same nodes in the same order.
    pub fn adopt(&self, saved: &History, labels: Option<&[Label]>) -> Option<History> {
        let (own, mut history) = (self.labels(), self.history());
        let labels = labels.unwrap_or(&own);
        (labels.len() == saved.numbers.len()).then_some(())?;
        let mut by_form = FxHashMap::<&str, Vec<usize>>::default();
        (0..).zip(labels).for_each(|(at, label)| by_form.entry(&label.form).or_default().push(at));
        for (index, (node, label)) in self.nodes.iter().zip(&own).enumerate() {
            let changes = |&&at: &&usize| {
                labels[at].numbers.iter().zip(&label.numbers).filter(|(a, b)| a != b).count()
            };
            let at = *by_form.get(&*label.form)?.iter().min_by_key(changes)?;
            history.numbers[index] = saved.numbers[at];
            if let Node::Window(statistic, _, steps) = *node {
                history.windows[index] = saved.windows.get(at)?.resized(statistic, steps);
            }
        }
        Some(history)
    }

    /// Works out every node at `step`, from each channel's latest number and its step.
    pub fn step(&self, history: &mut History, latest: &[(f64, u64)], step: u64, period: f64) {
        let History { numbers, windows } = history;
        for (index, (node, window)) in self.nodes.iter().zip(windows).enumerate() {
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
                Node::Latest(inner) if numbers[inner].is_nan() => numbers[index],
                Node::Latest(inner) => numbers[inner],
                Node::Window(statistic, inner, steps) => {
                    window.step(statistic, numbers[inner], steps, period)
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
