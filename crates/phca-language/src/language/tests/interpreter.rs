//! A direct interpreter of programs, which rewrites statements and knows nothing of automata.

use std::collections::BTreeSet;

/// A test of one bit of the input.
pub type Test = (u8, bool);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Assert(usize),
    Wait(usize, usize),
    Sequence(Vec<Code>),
    Parallel(Vec<Code>),
    /// The first, one time in four.
    Choose(Vec<Code>),
    If(Test, Vec<Code>),
    When(Test, Box<Code>),
    While(Test, Box<Code>),
    Whenever(Test, Box<Code>),
    Always(Box<Code>),
    Repeat(Option<usize>, Box<Code>),
    Watching(Test, Box<Code>),
    /// A label, or with `true`, a call.
    Named(usize, bool, Box<Code>),
}

use Code::*;

impl Code {
    /// Makes the draws and unfolds the loops that stand at its front.
    pub fn begin(&self) -> Vec<(Code, f64)> {
        let around = |inner: &Code, wrap: &dyn Fn(Code) -> Code| {
            inner.begin().into_iter().map(|(begun, p)| (wrap(begun), p)).collect()
        };
        match self {
            Wait(least, most) => {
                (*least..=*most).map(|n| (Wait(n, n), 1.0 / (most - least + 1) as f64)).collect()
            }
            Sequence(codes) => {
                around(&codes[0], &|first| Sequence([&[first], &codes[1..]].concat()))
            }
            Parallel(codes) => {
                let mut joint = vec![(Vec::new(), 1.0)];
                for begun in codes.iter().map(Code::begin) {
                    let extend = |(codes, p): &(Vec<Code>, f64)| -> Vec<_> {
                        begun
                            .iter()
                            .map(|(code, q)| ([codes, std::slice::from_ref(code)].concat(), p * q))
                            .collect()
                    };
                    joint = joint.iter().flat_map(extend).collect();
                }
                joint.into_iter().map(|(codes, p)| (Parallel(codes), p)).collect()
            }
            Choose(codes) => {
                let weigh = |(code, p): (&Code, f64)| {
                    code.begin().into_iter().map(move |(begun, q)| (begun, p * q))
                };
                codes.iter().zip([0.25, 0.75]).flat_map(weigh).collect()
            }
            Always(body) => {
                Parallel(vec![(**body).clone(), Sequence(vec![Wait(1, 1), self.clone()])]).begin()
            }
            Repeat(Some(1), body) => body.begin(),
            Repeat(rounds, body) => {
                Sequence(vec![(**body).clone(), Repeat(rounds.map(|n| n - 1), body.clone())])
                    .begin()
            }
            Watching(test, body) => around(body, &|begun| Watching(*test, begun.into())),
            Named(id, call, body) => around(body, &|begun| Named(*id, *call, begun.into())),
            _ => vec![(self.clone(), 1.0)],
        }
    }

    /// Adds the assertions and the labels that are in force, once it has begun.
    pub fn show(&self, shown: &mut BTreeSet<usize>) {
        match self {
            Assert(id) => _ = shown.insert(*id),
            Sequence(codes) => codes[0].show(shown),
            Parallel(codes) => codes.iter().for_each(|code| code.show(shown)),
            Watching(_, body) => body.show(shown),
            Named(id, _, body) => {
                shown.insert(*id);
                body.show(shown);
            }
            _ => {}
        }
    }

    /// What is left to run after a step with this input.
    pub fn advance(&self, input: u8) -> Option<Code> {
        let passes = |&(bit, wanted): &Test| (input >> bit & 1 == 1) == wanted;
        match self {
            Assert(_) | Wait(1, _) => None,
            Wait(left, _) => Some(Wait(left - 1, left - 1)),
            Sequence(codes) => {
                let rest: Vec<_> =
                    codes[0].advance(input).into_iter().chain(codes[1..].to_vec()).collect();
                (!rest.is_empty()).then_some(Sequence(rest))
            }
            Parallel(codes) => {
                let rest: Vec<_> = codes.iter().filter_map(|code| code.advance(input)).collect();
                (!rest.is_empty()).then_some(Parallel(rest))
            }
            If(test, codes) => codes.get(usize::from(!passes(test))).cloned(),
            When(test, body) if passes(test) => Some((**body).clone()),
            While(test, body) => {
                passes(test).then(|| Sequence(vec![(**body).clone(), self.clone()]))
            }
            Whenever(test, body) if passes(test) => {
                Some(Parallel(vec![(**body).clone(), self.clone()]))
            }
            When(..) | Whenever(..) => Some(self.clone()),
            Watching(test, _) if passes(test) => None,
            Watching(test, body) => Some(Watching(*test, body.advance(input)?.into())),
            Named(id, call, body) => Some(Named(*id, *call, body.advance(input)?.into())),
            Choose(_) | Always(_) | Repeat(..) => unreachable!("it has not begun"),
        }
    }

    /// Its text. The procedures that it calls are added to `procedures`.
    pub fn text(&self, procedures: &mut String) -> String {
        let flag = |&(bit, wanted): &Test| format!("{}x{bit}", if wanted { "" } else { "not " });
        let mut block = |code: &Code| format!("{{ {} }}", code.text(procedures));
        let mut blocks = |codes: &[Code], between| {
            codes.iter().map(&mut block).collect::<Vec<_>>().join(between)
        };
        match self {
            Assert(id) => format!("holds said == {id};"),
            Wait(least, most) => format!("wait {least}..{most};"),
            Sequence(codes) => blocks(codes, "\n"),
            Parallel(codes) => format!("parallel {{ {} }}", blocks(codes, "\n")),
            Choose(codes) => format!("choose {{ 0.25: {} }}", blocks(codes, " else: ")),
            If((bit, wanted), codes) => {
                format!(
                    "{} x{bit} thennext {}",
                    if *wanted { "if" } else { "unless" },
                    blocks(codes, " elsenext ")
                )
            }
            When(test, body) => format!("when {} donext {}", flag(test), block(body)),
            While(test, body) => format!("while {} donext {}", flag(test), block(body)),
            Whenever(test, body) => format!("whenever {} donext {}", flag(test), block(body)),
            Always(body) => format!("always {}", block(body)),
            Repeat(rounds, body) => format!(
                "repeat {} {}",
                rounds.map_or(String::new(), |n| n.to_string()),
                block(body)
            ),
            Watching(test, body) => format!("do {} watching {};", block(body), flag(test)),
            Named(id, false, body) => format!("mode N{id} {}", block(body)),
            Named(id, true, body) => {
                let body = block(body);
                procedures.push_str(&format!("procedure N{id} {body}\n"));
                format!("call N{id};")
            }
        }
    }
}
