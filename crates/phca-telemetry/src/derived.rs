//! Quantities worked out from columns, a step at a time. NaN stands for no number.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::channels::{Channel, Channels};
use crate::model::{Function, Hold, Operator, Quantity, Signal, SignalId, Statistic, Window};

/// No one formula has a longer label than this.
const LONGEST_FORM: usize = 1 << 14;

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
    Unary(Function, usize),
    Choice([usize; 3]),
}

impl Node {
    fn operands(self) -> SmallVec<[usize; 3]> {
        match self {
            Self::Column(..) | Self::Constant(_) => SmallVec::new(),
            Self::Magnitude(inner)
            | Self::Latest(inner)
            | Self::Window(_, inner, _)
            | Self::Unary(_, inner) => smallvec![inner],
            Self::Binary(_, left, right) => smallvec![left, right],
            Self::Middle(three) | Self::Choice(three) => three.into(),
        }
    }

    /// Its number, unless it has a memory, from its operands' and each channel's latest.
    #[inline(always)]
    fn now(self, of: impl Fn(usize) -> f64, latest: &[(f64, u64)], step: u64) -> f64 {
        match self {
            Self::Column(channel, lasts) => match latest[channel] {
                (number, seen) if step.saturating_sub(seen) <= lasts => number,
                _ => f64::NAN,
            },
            Self::Constant(bits) => f64::from_bits(bits),
            Self::Magnitude(inner) => of(inner).abs(),
            Self::Unary(function, inner) => function.apply(of(inner)),
            Self::Binary(operator, left, right) => operator.apply(of(left), of(right)),
            Self::Middle(three) => Quantity::middle(three.map(of)),
            Self::Choice(three) => Quantity::choose(three.map(of)),
            Self::Latest(_) | Self::Window(..) => f64::NAN,
        }
    }
}

/// Every derived quantity of a model, with shared parts worked out once.
#[derive(Debug, Clone, Default)]
pub(super) struct Formulas {
    nodes: Vec<Node>,
    known: FxHashMap<Node, usize>,
    /// The node of each numeric reading.
    signals: FxHashMap<SignalId, usize>,
    /// The windows that see every sample.
    sampled: Vec<Sampled>,
    /// By channel, those of them that read it.
    watchers: Vec<Vec<usize>>,
}

/// A window on a formula that has no memory of its own.
#[derive(Debug, Clone)]
struct Sampled {
    window: usize,
    /// The formula's nodes in order, so that its own is last.
    nodes: Vec<usize>,
}

/// What the formulas remember.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct History {
    /// Each node's number at the last step.
    pub numbers: Vec<f64>,
    windows: Vec<Window>,
    /// For each window that has taken a sample in the open step, the channels renewed since.
    #[serde(default)]
    renewed: BTreeMap<usize, Vec<Channel>>,
    #[serde(skip)]
    scratch: Vec<f64>,
}

/// What a node works out, by which a saved history finds its place in an edited model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Label {
    /// The formula without its numbers.
    form: String,
    numbers: Vec<u64>,
}

impl Formulas {
    /// Adds a numeric reading, and returns its node. Its own column stands in for its formula.
    pub fn add_signal(&mut self, id: SignalId, signal: &Signal, channels: &Channels) -> usize {
        let (own, hold) = (channels.inputs[id].0, signal.sampling.hold);
        let source = signal.sampling.source.as_ref().map(|it| self.add(it, hold, channels));
        let node = match source {
            // Numbers under its name may be the raw ones that it is derived from.
            Some(source) if channels.is_source[own] => source,
            _ => {
                let own = self.intern(column(own, hold));
                source.map_or(own, |it| self.intern(Node::Binary(Operator::Coalesce, it, own)))
            }
        };
        self.signals.insert(id, node);
        node
    }

    /// Adds a quantity whose columns last as `hold` says, and returns its node.
    pub fn add(&mut self, quantity: &Quantity, hold: Option<Hold>, channels: &Channels) -> usize {
        let mut add = |inner| self.add(inner, hold, channels);
        let node = match quantity {
            Quantity::Column(name) => column(
                channels.find(name).expect("every column that a model names is a channel"),
                hold,
            ),
            Quantity::Signal(signal) => return self.signals[signal],
            Quantity::Unary(function, inner) => Node::Unary(*function, add(inner)),
            Quantity::Choice(three) => Node::Choice(three.each_ref().map(add)),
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

    /// Once all are added, finds the windows that can see every sample.
    pub fn watch(&mut self, channels: usize) {
        self.watchers = vec![Vec::new(); channels];
        for (window, node) in self.nodes.iter().enumerate() {
            let Node::Window(statistic, inner, _) = *node else { continue };
            let (mut nodes, mut pending) = (BTreeSet::new(), vec![inner]);
            while let Some(next) = pending.pop() {
                if nodes.insert(next) {
                    pending.extend(self.nodes[next].operands());
                }
            }
            let remembers =
                |&at: &usize| matches!(self.nodes[at], Node::Latest(_) | Node::Window(..));
            if matches!(statistic, Statistic::Change | Statistic::Previous)
                || nodes.iter().any(remembers)
            {
                continue;
            }
            for &at in &nodes {
                if let Node::Column(channel, _) = self.nodes[at]
                    && self.watchers[channel].last() != Some(&self.sampled.len())
                {
                    self.watchers[channel].push(self.sampled.len());
                }
            }
            self.sampled.push(Sampled { window, nodes: nodes.into_iter().collect() });
        }
    }

    /// Shows the windows a channel's number before a second one in its step replaces it. A formula
    /// of several columns is sampled once for each round of them.
    pub fn before_renewal(
        &self,
        history: &mut History,
        channel: Channel,
        latest: &[(f64, u64)],
        step: u64,
    ) {
        let History { windows, renewed, scratch, .. } = history;
        scratch.resize(self.nodes.len(), 0.0);
        for Sampled { window, nodes } in self.watchers[channel].iter().map(|&at| &self.sampled[at])
        {
            let since = renewed.entry(*window).or_default();
            if since.is_empty() || since.contains(&channel) {
                for &at in nodes {
                    scratch[at] = self.nodes[at].now(|operand| scratch[operand], latest, step);
                }
                windows[*window].sample(scratch[nodes[nodes.len() - 1]]);
                since.clear();
            }
            since.push(channel);
        }
    }

    pub fn history(&self) -> History {
        let (count, (renewed, scratch)) = (self.nodes.len(), Default::default());
        let (numbers, windows) = (vec![f64::NAN; count], vec![Window::default(); count]);
        History { numbers, windows, renewed, scratch }
    }

    /// By node.
    pub fn labels(&self) -> Vec<Label> {
        let mut labels: Vec<Label> = Vec::new();
        for node in &self.nodes {
            let (name, number) = match *node {
                Node::Column(channel, lasts) => (format!("Column{channel}"), Some(lasts)),
                Node::Constant(bits) => ("Constant".into(), Some(bits)),
                Node::Magnitude(_) => ("Magnitude".into(), None),
                Node::Unary(function, _) => (format!("{function:?}"), None),
                Node::Binary(operator, ..) => (format!("{operator:?}"), None),
                Node::Middle(_) => ("Middle".into(), None),
                Node::Choice(_) => ("Choice".into(), None),
                Node::Latest(_) => ("Latest".into(), None),
                Node::Window(statistic, _, steps) => (format!("{statistic:?}"), Some(steps as u64)),
            };
            let mut label = Label { form: name, numbers: number.into_iter().collect() };
            for operand in node.operands().into_iter().map(|operand| &labels[operand]) {
                // Readings that read each other could make a label of any length.
                if label.form.len() + operand.form.len() > LONGEST_FORM {
                    continue;
                }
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
                history.renewed.extend(saved.renewed.get(&at).map(|since| (index, since.clone())));
                history.windows[index] = saved.windows.get(at)?.resized(statistic, steps);
            }
        }
        Some(history)
    }

    /// Works out every node at `step`, from each channel's latest number and its step.
    pub fn step(&self, history: &mut History, latest: &[(f64, u64)], step: u64, period: f64) {
        let History { numbers, windows, renewed, .. } = history;
        if !renewed.is_empty() {
            renewed.clear();
        }
        for (index, (node, window)) in self.nodes.iter().zip(windows).enumerate() {
            numbers[index] = match *node {
                Node::Latest(inner) if numbers[inner].is_nan() => numbers[index],
                Node::Latest(inner) => numbers[inner],
                Node::Window(statistic, inner, steps) => {
                    window.step(statistic, numbers[inner], steps, period)
                }
                _ => node.now(|operand| numbers[operand], latest, step),
            };
        }
    }
}

fn column(channel: Channel, hold: Option<Hold>) -> Node {
    Node::Column(channel, hold.map_or(0, |hold| hold.steps.unwrap_or(u64::MAX)))
}
