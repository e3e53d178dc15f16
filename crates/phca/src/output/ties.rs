//! Tied diagnoses as text: "one of these 4, and one of these 9".

use super::bars::percent;
use super::page::{self, Page};
use crate::estimator::{Ambiguity, FaultSets};

/// The most faults whose shares are listed.
const MOST_SHARES: usize = 12;

/// Writes the diagnoses that tie with the leader. What they all have is left to the leader's lines.
pub fn write(page: &mut Page, ambiguity: &Ambiguity) {
    let bound = if ambiguity.complete { "" } else { "at least " };
    page.label(page::DOUBT, "tied").plain(&format!("{bound}{} diagnoses", ambiguity.count));
    page.plain(" are equally likely").end_line();
    let factors = match &ambiguity.sets {
        Some(FaultSets::AllOf(factors)) => &factors[..],
        sets => sets.as_slice(),
    };
    let choices = factors.iter().filter_map(|factor| match factor {
        FaultSets::OneOf(choices) => Some(choices),
        _ => None,
    });
    for (index, choices) in choices.clone().enumerate() {
        let lead = if index == 0 { "one" } else { "and one" };
        page.label(page::DOUBT, "").plain(&format!("{lead} of these {}:", choices.len()));
        let text = choices.iter().map(phrase).collect::<Vec<_>>().join(", ");
        text.split(' ').fold(&mut *page, Page::then).end_line();
    }
    // Where each choice is one fault, the shares are plain to see.
    let nested = choices.flatten().any(|choice| !matches!(choice, FaultSets::Fault(_)));
    if nested || ambiguity.sets.is_none() {
        write_shares(page, ambiguity);
    }
}

fn write_shares(page: &mut Page, ambiguity: &Ambiguity) {
    let mut shares: Vec<_> = ambiguity.shares.iter().filter(|&(_, &share)| share < 1.0).collect();
    shares.sort_by(|a, b| b.1.total_cmp(a.1));
    let more = shares.len().checked_sub(MOST_SHARES).filter(|&more| more > 0);
    let shown = shares.iter().take(MOST_SHARES);
    let shown = shown.map(|&(fault, &share)| format!("{fault} {}", percent(share)));
    page.label(page::FAINT, "shares");
    page.list(shown.chain(more.map(|more| format!("and {more} more")))).end_line();
}

fn phrase(sets: &FaultSets) -> String {
    let (parts, joint) = match sets {
        FaultSets::Fault(name) => return name.clone(),
        FaultSets::AllOf(parts) if parts.is_empty() => return "nothing".into(),
        FaultSets::AllOf(parts) => (parts, " and "),
        FaultSets::OneOf(parts) => (parts, " or "),
    };
    format!("({})", parts.iter().map(phrase).collect::<Vec<_>>().join(joint))
}
