//! The simulator against the oracle: its runs weigh what it says, and come as often as they should.

use std::collections::HashMap;

use phca::Scoring;
use phca::simulation::{SimulationOptions, Simulator, Truth};

use crate::ensure;
use crate::generate::Shape::{Plant, Tangle};
use crate::trellis::{Layer, Trellis};
use crate::trial::Trials;

#[test]
fn the_truth_has_the_weight_that_the_oracle_gives_it() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 900..930, rows: 1, corruption: 0.0 }.run("truth", |trial| {
            let model = trial.plan.model();
            let fault = model.locations.iter().rfind(|location| location.fault);
            let injections = fault.map(|fault| (fault.name.clone(), 3)).into_iter().collect();
            let options = SimulationOptions { seed: trial.seed, injections, ..Default::default() };
            let mut run = Simulator::new(&trial.plan, options).map_err(|e| e.to_string())?;
            let (mut truth, trellis) = (Truth::new(&trial.plan), &mut trial.trellis);
            let mut layer = trellis.start();
            for step in 0..30 {
                // Some random models can get stuck.
                let Ok(row) = run.step(None).cloned() else { break };
                let state = trellis.of(&run.marking()).ok_or("an unreachable marking")?;
                layer.retain(|&kept, _| kept == state);
                let wanted = trellis.weigh(&layer, &row).get(&state).copied();
                let found = truth.step(run.marking(), &row);
                let right = wanted.is_some_and(|wanted| (found - wanted).abs() < 1e-9);
                ensure!(right, "step {step}: found {found}, wanted {wanted:?}");
                layer = trellis.advance(&layer, &row, f64::max);
            }
            Ok(())
        });
    }
}

#[test]
fn runs_come_as_often_as_their_probability() {
    const RUNS: u64 = 4000;
    let model = "type Level = a | b | c;
        component Lamp(out glow: Level) {
          start Good @ 0.7 | Dim @ 0.3;
          mode Good { holds glow == a @ 0.6; when glow != a goto Dim @ 0.5 | Dark @ 0.25; }
          fault Dim { holds glow != a; goto Good @ 0.2; }
          fault Dark { holds glow == c; }
        }
        observe glow: Level noise 0.2;
        part lamp = Lamp(glow);";
    let plan = phca::Plan::compile(phca::language::parse("lamp.phca", model).unwrap()).unwrap();
    assert_eq!(plan.model().scoring, Scoring::Likelihood);
    let mut trellis = Trellis::new(plan.model());
    let mut counts = HashMap::new();
    for seed in 0..RUNS {
        let options = SimulationOptions { seed, ..Default::default() };
        let mut run = Simulator::new(&plan, options).unwrap();
        let rows = [(); 2].map(|()| run.step(None).unwrap().clone());
        *counts.entry((rows, run.marking())).or_insert(0.0) += 1.0;
    }
    assert!(counts.len() > 20);
    for (([first, second], marking), count) in counts {
        let start = trellis.start();
        let next: Layer = trellis.advance(&start, &first, crate::trellis::log_sum);
        let expected =
            trellis.weigh(&next, &second)[&trellis.of(&marking).unwrap()].exp() * RUNS as f64;
        assert!((count - expected).abs() < 4.0 * expected.sqrt(), "{count}, not {expected}");
    }
}
