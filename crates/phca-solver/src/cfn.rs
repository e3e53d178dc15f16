//! A problem as cost tables, in the cost function network format (CFN) that toulbar2 reads.

use std::io::{self, Write};

use super::{HARD, Lit, Problem, Table};

/// The most entries in a table that is made by joining clauses or eliminating a helper.
const LARGEST: usize = 1 << 12;

impl Problem {
    /// Writes it out. Variables have the names that `names` gives, by index. The rest are
    /// helpers, and are eliminated wherever the tables stay small.
    pub fn write_cfn(&self, names: &[Option<String>], out: &mut dyn Write) -> io::Result<()> {
        let problem = self.with_short_clauses();
        let name = |index: usize| names.get(index).and_then(Option::as_deref);
        let mut network = Network::of(&problem);
        let indices = (0..problem.variables().len()).rev();
        let mut kept: Vec<usize> =
            indices.filter(|&at| name(at).is_some() || !network.eliminate(at)).collect();
        kept.reverse();
        let tables = network.merged();

        let dearest =
            |table: &Table| table.costs.iter().copied().filter(|&c| c < HARD).fold(0.0, f64::max);
        let top = (problem.constant.abs() + tables.iter().map(dearest).sum::<f64>()).ceil() + 1.0;
        let label = |at: usize| name(at).map_or_else(|| format!("helper{at}"), str::to_owned);
        writeln!(out, "{{\"problem\": {{\"name\": \"window\", \"mustbe\": \"<{top:.8}\"}},")?;
        let size =
            |&at: &usize| format!("\"{}\": {}", label(at), problem.variables()[at].values().len());
        writeln!(
            out,
            "\"variables\": {{{}}},",
            kept.iter().map(size).collect::<Vec<_>>().join(", ")
        )?;
        write!(
            out,
            "\"functions\": {{\n\"constant\": {{\"scope\": [], \"costs\": [{:.8}]}}",
            problem.constant
        )?;
        for (index, table) in tables.iter().enumerate() {
            // The format's last variable changes fastest, and a table's first.
            let scope: Vec<_> =
                table.scope.iter().rev().map(|&(at, _)| format!("\"{}\"", label(at))).collect();
            let cost = |&cost: &f64| match cost {
                0.0 => "0".into(),
                HARD => format!("{}", 2.0 * top),
                _ => format!("{cost:.8}"),
            };
            let (scope, costs) =
                (scope.join(", "), table.costs.iter().map(cost).collect::<Vec<_>>().join(","));
            write!(out, ",\n\"f{index}\": {{\"scope\": [{scope}], \"costs\": [{costs}]}}")?;
        }
        writeln!(out, "\n}}}}")
    }

    fn entries(&self, scope: &[usize]) -> usize {
        scope.iter().fold(1, |size, &at| self.variables()[at].values().len().saturating_mul(size))
    }

    /// The same problem, with each clause whose table would be large cut into a chain.
    fn with_short_clauses(&self) -> Self {
        let mut short = Self::default();
        self.variables().iter().for_each(|variable| _ = short.variable(variable.values().len()));
        short.constant = self.constant;
        for (clause, cost) in self.clauses() {
            let mut sorted = clause.to_vec();
            sorted.sort_unstable();
            let mut link: Vec<Lit> = Vec::new();
            for own in sorted.chunk_by(|&a, &b| self.owner(a) == self.owner(b)) {
                let scope = short.scope(&[&link, own].concat());
                if scope.len() > 2 && short.entries(&scope) > LARGEST {
                    let so_far = short.flag();
                    short.require(link.drain(..).chain([!so_far]));
                    link.push(so_far);
                }
                link.extend(own);
            }
            short.prefer(link, cost);
        }
        short
    }
}

/// Tables, with the ones that each variable is or was in.
struct Network<'a> {
    problem: &'a Problem,
    tables: Vec<Option<Table>>,
    uses: Vec<Vec<usize>>,
}

impl<'a> Network<'a> {
    fn of(problem: &'a Problem) -> Self {
        let uses = vec![Vec::new(); problem.variables().len()];
        let mut network = Self { problem, tables: Vec::new(), uses };
        let mut clauses: Vec<_> =
            problem.clauses().map(|clause| (problem.scope(clause.0), clause)).collect();
        clauses.sort_by(|a, b| a.0.cmp(&b.0));
        for alike in clauses.chunk_by(|a, b| a.0 == b.0) {
            let mut table = Table::new(problem, &alike[0].0);
            alike.iter().for_each(|(_, (clause, cost))| table.add_clause(problem, clause, *cost));
            network.push(table);
        }
        network
    }

    fn push(&mut self, table: Table) {
        table.scope.iter().for_each(|&(at, _)| self.uses[at].push(self.tables.len()));
        self.tables.push(Some(table));
    }

    /// Replaces a variable's tables by their least sum over its values, if that is small.
    fn eliminate(&mut self, variable: usize) -> bool {
        let own = self.uses[variable].iter().filter_map(|&at| self.tables[at].as_ref());
        let mut others: Vec<usize> =
            own.flat_map(|table| &table.scope).map(|&(at, _)| at).collect();
        others.retain(|&other| other != variable);
        others.sort_unstable();
        others.dedup();
        if self.problem.entries(&others) > LARGEST {
            return false;
        }
        let mut sum = Table::new(self.problem, &[&[variable], &others[..]].concat());
        self.uses[variable]
            .iter()
            .filter_map(|&at| self.tables[at].take())
            .for_each(|table| sum.add(&table));
        let least = |costs: &[f64]| costs.iter().copied().fold(HARD, f64::min);
        let costs = sum.costs.chunks(sum.scope[0].1).map(least).collect();
        self.push(Table { scope: sum.scope[1..].to_vec(), costs });
        true
    }

    /// The tables that cost anything, each added into another that has all its variables.
    fn merged(mut self) -> Vec<Table> {
        for index in 0..self.tables.len() {
            let Some(table) = self.tables[index].take() else { continue };
            let covers = |host: &Table| table.scope.iter().all(|entry| host.scope.contains(entry));
            let rarest =
                table.scope.iter().map(|&(at, _)| &self.uses[at]).min_by_key(|uses| uses.len());
            let mut hosts = rarest.into_iter().flatten().filter(|_| table.scope.len() > 1);
            match hosts.find(|&&at| self.tables[at].as_ref().is_some_and(covers)) {
                Some(&host) => self.tables[host].iter_mut().for_each(|host| host.add(&table)),
                None => self.tables[index] = Some(table),
            }
        }
        self.tables
            .into_iter()
            .flatten()
            .filter(|table| table.costs.iter().any(|&c| c > 0.0))
            .collect()
    }
}
