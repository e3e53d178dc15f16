//! Seeded mutations of every layout: each is read or refused with its file, and none panics.

use phca::telemetry::{LogSource, LogSummary, ReadOptions};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::layouts::{CLEAN, JSON, LONG};
use crate::resume::STATEFUL;
use crate::{SWITCH, drain, model, open};

const PIECES: &str = ",|;|\t|\"|\n|\r|\0|{|}|[|:|-|.|e308|9999999999|NaN|inf|# |time|volts|\u{feff}|\
                      \u{2212}|\u{1b}|2024-03-01T00:00:00Z|1,234|value| |/|5/6/25| PM| mV|\" |23:59:59";

const DATED: &str =
    "Title\nDate,Time,volts,note\n,,V,\n5/6/25,11:59:59 PM,0.5 V,\"a\nb\"\n5/7/25,0:00:01,9 V,\n";

fn mutated(random: &mut Pcg64, text: &str, pieces: &str) -> Vec<u8> {
    let pieces: Vec<_> = pieces.split('|').collect();
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.random_range(1..5) {
        let start = random.random_range(0..=bytes.len());
        let end = bytes.len().min(start + random.random_range(0..4));
        let new = match random.random_range(0..8) {
            0 => vec![random.random()],
            1 => bytes[start / 2..start].to_vec(),
            _ => pieces[random.random_range(0..pieces.len())].into(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

/// `PHCA_FUZZ_ROUNDS` asks for a longer run.
pub fn rounds() -> u64 {
    std::env::var("PHCA_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap())
}

#[test]
fn mutated_logs_are_read_or_refused() {
    let models = [SWITCH, STATEFUL, &format!("period 0.5 s; {STATEFUL}")].map(model);
    let mut refused = 0;
    for seed in 0..rounds() {
        let random = &mut Pcg64::seed_from_u64(seed);
        let options = ReadOptions {
            keep_going: random.random_bool(0.3),
            sort: random.random_bool(0.1),
            max_gap: Some(100),
            ..ReadOptions::default()
        };
        let seeds = [CLEAN, LONG, JSON, &CLEAN.replace(',', ";"), DATED];
        let files = [0, 1].map(|shift| mutated(random, seeds[(seed as usize + shift) % 5], PIECES));
        let files = &[&files[0][..], &files[1]][..1 + usize::from(random.random_bool(0.2))];
        let model = &models[seed as usize % 3];
        let reading = drain(model, open(model, files, &options));
        let summary = LogSummary::of(LogSource::new("a.csv", files[0]), &options);
        assert!(
            summary.err().is_none_or(|error| error.to_string().contains("a.csv")),
            "seed {seed}"
        );
        assert!(!reading.notes.contains('\u{1b}'), "seed {seed}");
        if let Some(error) = reading.error {
            assert!(error.contains(".csv") && !error.contains('\u{1b}'), "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > rounds() / 10 && refused < rounds() * 9 / 10, "{refused}");
}

#[test]
fn mutated_signals_are_refused_or_can_read_a_log() {
    let pieces =
        "(|)|,|-|*|/| 0 |1e308|\"volts\"|\"\"| hold | else | as [true] |abs(|mean(| from |[]";
    let mut accepted = 0;
    for seed in 0..rounds() {
        let text = mutated(&mut Pcg64::seed_from_u64(seed), STATEFUL, pieces);
        if let Ok(model) = phca::language::parse("test.phca", &String::from_utf8_lossy(&text)) {
            let reading = drain(&model, open(&model, &[CLEAN.as_bytes()], &ReadOptions::default()));
            accepted += usize::from(reading.rows.len() == 3);
        }
    }
    assert!(accepted > 0);
}
