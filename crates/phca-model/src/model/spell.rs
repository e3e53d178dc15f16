//! Conditions as text.

use super::{Expr, Model, PartId, VariableId};

impl Model {
    /// A condition in the language's syntax, with names as `part` knows them.
    #[doc(hidden)]
    pub fn spelled(&self, part: Option<PartId>, condition: &Expr) -> String {
        let part = part.map(|part| &self.parts[part]);
        let local = |name: &str| {
            let inside = part.and_then(|part| name.strip_prefix(&part.name)?.strip_prefix('.'));
            inside.unwrap_or(name).to_string()
        };
        let name = |variable: VariableId| {
            let port = part.and_then(|part| part.ports.iter().find(|port| port.1 == variable));
            port.map_or_else(|| local(&self.variables[variable].name), |port| port.0.clone())
        };
        let value = |variable, value: u16| self.values(variable)[usize::from(value)].as_str();
        fn spell(
            condition: &Expr,
            atom: &dyn Fn(&Expr, &str) -> String,
            outermost: bool,
        ) -> String {
            let word = match condition {
                Expr::And(_) => " and ",
                Expr::Or(_) => " or ",
                Expr::Implies(_) => " implies ",
                Expr::Iff(_) => " iff ",
                Expr::Not(inner) if matches!(**inner, Expr::Is(..) | Expr::Same(..)) => {
                    return atom(inner, "!=");
                }
                Expr::Not(inner) => return format!("not {}", spell(inner, atom, false)),
                _ => return atom(condition, "=="),
            };
            match condition.operands() {
                [] => matches!(condition, Expr::And(_)).to_string(),
                [only] => spell(only, atom, outermost),
                operands => {
                    let all: Vec<_> = operands.iter().map(|one| spell(one, atom, false)).collect();
                    if outermost { all.join(word) } else { format!("({})", all.join(word)) }
                }
            }
        }
        let atom = |condition: &Expr, equals: &str| match condition {
            Expr::Is(v, wanted) => format!("{} {equals} {}", name(*v), value(*v, *wanted)),
            Expr::Same(left, right) => format!("{} {equals} {}", name(*left), name(*right)),
            Expr::In(v, wanted) => {
                let values: Vec<_> = wanted.iter().map(|&one| value(*v, one)).collect();
                format!("{} in {{{}}}", name(*v), values.join(", "))
            }
            Expr::Marked(location) => local(&self.locations[*location].name),
            _ => (*condition == Expr::Constant(true)).to_string(),
        };
        spell(condition, &atom, true)
    }
}
