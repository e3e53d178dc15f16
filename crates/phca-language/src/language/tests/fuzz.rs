//! Mutated models are refused or lowered soundly, and never panic.

use logos::Logos;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;

use crate::language::{parse, syntax::Token};
use crate::{Model, Plan};

const SEEDS: [&str; 2] =
    [include_str!("../../../../../examples/camera/camera.phca"), include_str!("everything.phca")];
const NOISE: &[&str] = &[
    "0", "-1", "1e308", "1e-320", "99", "é", "\u{0}", "\"", "`", "//", "\r", "end", "bool", "..",
    "[", "(",
];

#[test]
fn mutated_models_never_panic() {
    let rounds = std::env::var("PHCA_FUZZ_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    let tokens = |text: &'static str| -> Vec<_> {
        Token::lexer(text).spanned().map(|(token, span)| (token, &text[span])).collect()
    };
    let seeds = SEEDS.map(tokens);
    let mut accepted = 0;
    for round in 0..rounds {
        let mut random = Pcg64::seed_from_u64(round);
        let seed = seeds.choose(&mut random).unwrap();
        let mut words: Vec<_> = seed.iter().map(|&(_, word)| word).collect();
        for _ in 0..random.random_range(1..4) {
            let (at, other) =
                (random.random_range(0..words.len()), random.random_range(0..words.len()));
            match random.random_range(0..10) {
                0 => words[at] = "",
                1 => words[at] = NOISE.choose(&mut random).unwrap(),
                2 => words.swap(at, other),
                3 => words[at..].iter_mut().take(other % 20).for_each(|word| *word = ""),
                // A token of the same kind keeps the syntax, and so reaches the lowering.
                _ => {
                    words[at] = seed
                        .iter()
                        .cycle()
                        .skip(other)
                        .find(|token| token.0 == seed[at].0)
                        .unwrap()
                        .1
                }
            }
        }
        let text = words.join(" ").replace("; ", ";\n");
        match parse("fuzz.phca", &text) {
            Ok(model) => {
                check_shape(&model, &text);
                _ = Plan::compile(model);
                accepted += 1;
            }
            Err(error) => assert!(error.to_string().contains(".phca:"), "{error}"),
        }
    }
    assert!(accepted > rounds / 20, "only {accepted} mutants reached the end of lowering");
}

/// What the rest of the program may assume of a model.
fn check_shape(model: &Model, text: &str) {
    for (id, location) in model.locations.iter().enumerate() {
        let part = model.subtree(model.parts[location.part].body);
        assert!(part.contains(&id) && location.end <= part.end, "{text}");
        assert!(
            model.children(id).all(|child| model.locations[child].parent == Some(id)),
            "{text}"
        );
        let starts = location.starts.iter().map(|draw| (draw, id + 1..location.end));
        for (draw, allowed) in
            starts.chain(location.rules.iter().map(|rule| (&rule.draw, part.clone())))
        {
            assert!(draw.iter().all(|outcome| outcome.probability > 0.0), "{text}");
            assert!(
                draw.iter().map(|outcome| outcome.probability).sum::<f64>() < 1.0 + 1e-9,
                "{text}"
            );
            assert!(
                draw.iter().flat_map(|outcome| &outcome.targets).all(|t| allowed.contains(t)),
                "{text}"
            );
        }
        let guards = location.rules.iter().map(|rule| &rule.guard);
        for condition in guards.chain(location.holds.iter().map(|holds| &holds.condition)) {
            assert!(
                condition.locations().iter().all(|&read| read < model.locations.len()),
                "{text}"
            );
            assert!(
                condition.variables().iter().all(|&read| read < model.variables.len()),
                "{text}"
            );
        }
    }
}
