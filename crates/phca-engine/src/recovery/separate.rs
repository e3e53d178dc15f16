//! Safe tests: commands after which the readings tell rival states apart. States are rivals if their
//! particles' `world`s differ.

use super::forecast::Particle;
use super::plant::{Plant, State};
use super::search::{Luck, Start, Task, Verdict};
use super::system::{Sent, System};

/// How many states of each world, and how many pairs alone, a test is sought for.
const MOST_MEMBERS: usize = 4;
const MOST_PAIRS: usize = 4;

/// The cheapest steps at the last of which one of some variables differs between any two runs from rival
/// states, and which are safe from all of `states`. If no steps part all the rivals, they part the
/// likeliest pair that can be parted.
pub fn separating(
    plant: &Plant,
    system: &System,
    compared: &[usize],
    states: &[Particle],
    solve: impl Fn(Task) -> Verdict,
) -> Option<Vec<Sent>> {
    let twin = system.twin(plant, compared);
    let start =
        |a: &State, b: &State, needs_goal| Start { state: [&a[..], b, &[0]].concat(), needs_goal };
    let rank =
        |at: usize| states[..at].iter().filter(|other| other.world == states[at].world).count();
    let leading: Vec<_> =
        (0..states.len()).filter(|&at| rank(at) < MOST_MEMBERS).map(|at| &states[at]).collect();
    let pairs =
        leading.iter().enumerate().flat_map(|(at, a)| leading[..at].iter().map(move |b| (*b, *a)));
    let mut pairs: Vec<_> = pairs.filter(|(a, b)| a.world != b.world).collect();
    pairs.sort_by(|(a, b), (c, d)| (c.weight * d.weight).total_cmp(&(a.weight * b.weight)));
    let alone = pairs.chunks(1).take(MOST_PAIRS).filter(|_| pairs.len() > 1);
    let lucks = [Luck::Every, Luck::Usual].into_iter().take(1 + usize::from(system.is_chancy));
    let mut tries = [&pairs[..]]
        .into_iter()
        .chain(alone)
        .flat_map(|pairs| lucks.clone().map(move |luck| (pairs, luck)));
    tries.find_map(|(pairs, luck)| {
        let parted = pairs.iter().map(|(a, b)| start(&a.state, &b.state, true));
        let starts: Vec<_> =
            parted.chain(states.iter().map(|one| start(&one.state, &one.state, false))).collect();
        solve(Task { luck, ..Task::new(&twin, &starts) }).steps()
    })
}

/// Given the values that each state allows each of some variables, the variable that parts the most
/// weight of rivals, with that weight. Then the best for the rivals that are left, and so on.
pub fn parting(
    plant: &Plant,
    variables: &[usize],
    states: &[Particle],
    allowed: &[Vec<Vec<u16>>],
) -> impl Iterator<Item = (usize, f64)> {
    let pairs = (0..states.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let mut pairs: Vec<_> = pairs.filter(|&(a, b)| states[a].world != states[b].world).collect();
    let parts = move |at: usize, (a, b): (usize, usize)| {
        let differ = |x: u16, y: u16| plant.tells_apart(variables[at], x, y);
        allowed[a][at].iter().all(|&x| allowed[b][at].iter().all(|&y| differ(x, y)))
    };
    std::iter::from_fn(move || {
        let score = |at| {
            let parted = pairs.iter().filter(|&&pair| parts(at, pair));
            (at, parted.map(|&(a, b)| states[a].weight * states[b].weight).sum::<f64>())
        };
        let scores = (0..allowed.first()?.len()).rev().map(score);
        let best = scores.filter(|own| own.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
        pairs.retain(|&pair| !parts(best.0, pair));
        Some(best)
    })
}
