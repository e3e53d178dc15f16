//! Circuits against sets of rivals that are multiplied out.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::language;

const PARTS: usize = 7;

/// Part n has its body at 3n, and then a mode and a fault.
fn plan() -> Plan {
    let parts: String = (0..PARTS).map(|n| format!("part p{n} = P();")).collect();
    let text = parts + "component P() { start Good; mode Good { goto Bad @ 0.1; } fault Bad; }";
    Plan::compile(language::parse("parts", &text).unwrap()).unwrap()
}

fn random_rivalry(random: &mut Pcg64) -> Rivalry {
    let share = |location: usize| {
        let mut past = Past::default();
        past.extend(3, &[location][..usize::from(location % 3 == 2)]);
        Some(([location][..].into(), past))
    };
    let mut rival = |first: usize| {
        let territory: Vec<_> =
            (0..PARTS).filter(|&n| n == first || random.random_bool(0.2)).collect();
        let changed = territory.iter().filter(|&&n| n == first || random.random_bool(0.5));
        let changes = changed.map(|&n| (UnitId(n), share(3 * n + 2))).collect();
        Departure { log_odds: -random.random_range(0.1..6.0), territory, changes }
    };
    Rivalry {
        log_weight: -2.0,
        leader: (0..PARTS).map(|n| share(3 * n + 1)).collect(),
        rivals: (0..10).map(|n| rival(n % PARTS)).collect(),
    }
}

/// By marking, the sum and the largest of the weights of its sets of rivals.
fn multiplied_out(rivalry: &Rivalry) -> BTreeMap<Vec<LocationId>, [f64; 2]> {
    let mut weights = BTreeMap::<_, [f64; 2]>::new();
    for set in 0..1 << rivalry.rivals.len() {
        let members = || (0..).zip(&rivalry.rivals).filter(|(n, _)| set >> n & 1 == 1).map(|m| m.1);
        let held = |place| members().filter(|rival| rival.territory.contains(&place)).count();
        if (0..PARTS).all(|place| held(place) <= 1) {
            let mut marking: Vec<_> = (0..PARTS).map(|n| 3 * n + 1).collect();
            members().flat_map(|rival| &rival.changes).for_each(|(unit, _)| marking[unit.0] += 1);
            let weight = (rivalry.log_weight + members().map(|r| r.log_odds).sum::<f64>()).exp();
            let [sum, most] = weights.entry(marking).or_default();
            (*sum, *most) = (*sum + weight, most.max(weight));
        }
    }
    weights
}

#[test]
fn a_rivalry_keeps_every_weight() {
    let (plan, random) = (plan(), &mut Pcg64::seed_from_u64(1));
    let close = |story: &Story, weight: f64| (story.log_weight - weight.ln()).abs() < 1e-9;
    for _ in 0..50 {
        let rivalry = random_rivalry(random);
        let (belief, expected) = (rivalry.circuit(&plan), multiplied_out(&rivalry));
        assert!(belief.is_sound(plan.model(), 5));
        let sums = Snapshot { step: 5, belief, ..Snapshot::default() };
        let bests = Snapshot { weights: Weights::BestHistories, ..sums.clone() };
        for (kind, snapshot) in [&sums, &bests].into_iter().enumerate() {
            let (stories, is_whole) = snapshot.likeliest(plan.model(), 1000);
            assert!(is_whole && stories.len() == expected.len());
            assert!(stories.iter().all(|story| close(story, expected[&story.marking][kind])));
            assert!(stories.iter().flat_map(|story| story.past.onsets()).all(|since| since == 3));
        }
        for (marking, [_, most]) in &expected {
            assert!((bests.best_weight(plan.model(), marking) - most.ln()).abs() < 1e-9);
        }
        let (few, is_whole) = bests.likeliest(plan.model(), 4);
        assert!(!is_whole && few == bests.likeliest(plan.model(), 1000).0[..4]);

        let variants: Vec<Story> = bests.variants(plan.model()).collect();
        assert_eq!(variants[0], few[0]);
        for rival in &rivalry.rivals {
            let has = |story: &Story| {
                rival.changes.iter().all(|c| story.marking.contains(&(3 * c.0.0 + 2)))
            };
            assert!(variants.iter().any(has));
        }
        for story in sums.projected(plan.model(), &|primitive| primitive < 6) {
            let agreeing =
                expected.iter().filter(|(marking, _)| marking[..2] == story.marking[..2]);
            assert!(close(&story, agreeing.map(|(_, weights)| weights[0]).sum()));
        }
    }
}

#[test]
fn a_circuit_that_breaks_a_rule_is_unsound() {
    let plan = plan();
    let sound = random_rivalry(&mut Pcg64::seed_from_u64(2)).circuit(&plan);
    let root = NodeId(sound.nodes.len() - 1);
    for node in [
        Node::Any(vec![]),
        Node::Any(vec![(f64::NAN, root)]),
        Node::Any(vec![(0.0, root), (0.0, NodeId(0))]),
        Node::All(vec![root, NodeId(0)]),
        Node::All(vec![NodeId(root.0 + 1)]),
        Node::All(vec![NodeId(0)]),
    ] {
        let mut circuit = sound.clone();
        circuit.push(node.clone());
        assert!(!circuit.is_sound(plan.model(), 5), "{node:?}");
    }
    assert!(!sound.is_sound(plan.model(), 2), "its faults begin at step 3");
}

#[test]
fn a_spread_onset_is_dated_to_its_densest_bin() {
    assert_eq!(Onset::Spread(vec![(0, 0.6), (100, 0.3), (110, 0.1)]).likeliest(200), 100);
    assert_eq!(Onset::Spread(vec![(0, 0.6), (100, 0.3), (110, 0.1)]).likeliest(110), 110);
}

#[test]
fn a_unit_with_no_way_on_is_in_no_term() {
    let (plan, mut rivalry) = (plan(), random_rivalry(&mut Pcg64::seed_from_u64(3)));
    let mut expected = multiplied_out(&rivalry);
    expected.retain(|marking, _| marking[0] == 2);
    rivalry.leader[0] = None;
    let snapshot = Snapshot { step: 5, belief: rivalry.circuit(&plan), ..Snapshot::default() };
    assert!(snapshot.belief.is_sound(plan.model(), 5));
    let (stories, _) = snapshot.likeliest(plan.model(), 1000);
    assert_eq!(stories.len(), expected.len());
    assert!(stories.iter().all(|story| expected.contains_key(&story.marking)));
}
