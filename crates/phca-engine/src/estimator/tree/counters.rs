//! What the filter has done, for `--counters`.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counters {
    pub products: u64,
    pub checked: u64,
    pub maps: u64,
    pub links: u64,
    pub lists: u64,
    pub relists: u64,
    pub widenings: u64,
    pub sweeps: u64,
    pub caps: u64,
}

impl Counters {
    pub fn named(&self) -> Vec<(&'static str, u64)> {
        vec![
            ("products weighed", self.products),
            ("products given signatures", self.checked),
            ("maps made", self.maps),
            ("tables linked", self.links),
            ("lists extended", self.lists),
            ("wide lists made", self.relists),
            ("rows widened", self.widenings),
            ("tables swept", self.sweeps),
            ("ages capped", self.caps),
        ]
    }
}
