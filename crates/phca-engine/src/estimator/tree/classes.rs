//! Sorts an edge's values into classes.
//!
//! Centres are picked farthest first (Gonzalez, 1985). A value's distance from a centre is the
//! difference of their insides times that of their outsides, which is 0 when merging loses nothing.

use super::edge::{Class, UNMAPPED, Value};
use super::lanes::Lanes;
use super::merging::Merging;
use super::tuning::{MAX_CLASSES, Tuning};

#[derive(Debug, Clone, Default)]
pub struct Scratch {
    points: Vec<Point>,
}

#[derive(Debug, Clone, Copy)]
struct Point {
    /// Its weight is the value's probability.
    inside: Lanes,
    outside: Lanes,
    /// How far its inside and its outside are from its centre's.
    apart: [f64; 2],
    value: usize,
    centre: usize,
}

/// Gives each possible value its next class, and returns a bound on the classes used.
#[inline(always)]
pub fn assign(
    values: &mut [Value],
    Merging { sides, counted, .. }: &Merging,
    (tolerance, had): (f64, usize),
    tuning: &Tuning,
    Scratch { points }: &mut Scratch,
) -> usize {
    points.clear();
    for index in counted.iter() {
        let (value, sides) = (&values[index], &sides[index]);
        let (inside, outside) = (sides.inside.weighing(value.probability), sides.outside);
        points.push(Point { inside, outside, apart: [f64::INFINITY; 2], value: index, centre: 0 });
    }
    let weight = |point: &Point| point.inside.weight();
    let mut next =
        (0..points.len()).max_by(|&a, &b| weight(&points[a]).total_cmp(&weight(&points[b])));
    let mut centres = 0;
    let mut spreads = [[0.0; 3]; MAX_CLASSES];
    while let Some(chosen) = next.take().filter(|_| centres < tuning.classes) {
        let centre = points[chosen];
        let spreads = &mut spreads[..=centres];
        spreads.fill([0.0; 3]);
        for (index, point) in points.iter_mut().enumerate() {
            let apart =
                [(point.inside - centre.inside).size(), (point.outside - centre.outside).size()];
            // A heavier member would drag a class away from the centre that it was made for.
            let nearer = apart[0] * apart[1] < point.apart[0] * point.apart[1];
            if (nearer && weight(point) <= weight(&centre)) || index == chosen {
                (point.centre, point.apart) = (centres, apart);
            }
            let [inside, outside, total] = &mut spreads[point.centre];
            *inside += point.apart[0] * weight(point);
            *outside += point.apart[1] * weight(point);
            *total += weight(point);
        }
        for [inside, outside, total] in spreads.iter_mut() {
            let share = 0.5 / (*total + f64::MIN_POSITIVE);
            (*inside, *outside) = (*inside * share, *outside * share);
        }
        // Each class more than it had makes the tables grow, and so must earn more.
        let growth = ((centres + 1) as f64 / had.max(8) as f64).max(1.0);
        let mut worst = tolerance * growth * growth * growth;
        for (index, point) in points.iter_mut().enumerate() {
            let ([inside, outside], spread) = (point.apart, spreads[point.centre]);
            // Two members may each match the centre on one side, and still be correlated.
            let cost = weight(point) * (inside * (outside + spread[1]) + outside * spread[0]);
            if cost > worst {
                (worst, next) = (cost, Some(index));
            }
        }
        centres += 1;
    }
    let names = names(values, points, centres);
    let names = &names[..centres];
    // A value that has no say goes to the heaviest class, which it changes least.
    let mut named = [false; 256];
    names.iter().for_each(|&name| named[usize::from(name)] = true);
    for value in values.iter_mut().filter(|value| !named[usize::from(value.next)]) {
        value.next = if value.probability > 0.0 { names[0] } else { UNMAPPED };
    }
    points.iter().for_each(|point| values[point.value].next = names[point.centre]);
    names.iter().max().map_or(1, |&last| usize::from(last) + 1)
}

/// A class keeps the name that its heaviest member had, so that the tables change little.
fn names(values: &[Value], points: &[Point], centres: usize) -> [Class; MAX_CLASSES] {
    let mut claims = [(0.0, UNMAPPED); MAX_CLASSES];
    for point in points {
        let claim = (point.inside.weight(), values[point.value].next);
        if claim.1 != UNMAPPED && claim.0 > claims[point.centre].0 {
            claims[point.centre] = claim;
        }
    }
    let mut names = [UNMAPPED; MAX_CLASSES];
    let mut taken = 0u128;
    for (name, &(_, wanted)) in names.iter_mut().zip(&claims[..centres]) {
        if wanted != UNMAPPED && taken >> wanted & 1 == 0 {
            (*name, taken) = (wanted, taken | 1 << wanted);
        }
    }
    for name in names[..centres].iter_mut().filter(|name| **name == UNMAPPED) {
        *name = taken.trailing_ones() as Class;
        taken |= 1 << *name;
    }
    names
}

/// Puts each possible value that has no class in the nearest one, which leaves the others' alone.
/// Says false, and changes nothing, if there is no class yet.
#[inline(always)]
pub fn extend(values: &mut [Value], merging: &Merging, rarities: &[f64]) -> bool {
    let classes = || (0..).zip(&merging.means).filter(|(_, means)| means.inside.weight() > 0.0);
    let rarity = |class: &Class| rarities[usize::from(*class)];
    let Some(heaviest) =
        classes().map(|(class, _)| class).min_by(|a, b| rarity(a).total_cmp(&rarity(b)))
    else {
        return false;
    };
    for at in merging.counted.iter() {
        let (value, sides) = (&mut values[at], &merging.sides[at]);
        if value.next == UNMAPPED {
            let mut least = f64::INFINITY;
            for (class, means) in classes() {
                let distance =
                    (sides.inside - means.inside).size() * (sides.outside - means.outside).size();
                if distance < least {
                    (least, value.next) = (distance, class);
                }
            }
        }
    }
    for value in values.iter_mut().filter(|value| value.next == UNMAPPED && value.probability > 0.0)
    {
        value.next = heaviest;
    }
    true
}
