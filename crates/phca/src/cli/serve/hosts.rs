//! The hosts that a request may name.
//!
//! Another site can make its own name resolve to this machine, and a browser would then let it read
//! the page. Its requests still carry that name, and so are refused.

use std::net::IpAddr;

pub struct Hosts {
    listening: IpAddr,
    names: Vec<String>,
}

impl Hosts {
    pub fn new(listening: IpAddr, allowed: &[String]) -> Self {
        Self { listening, names: allowed.iter().cloned().chain(["localhost".into()]).collect() }
    }

    /// `host` has no port. On every address at once, any address will do, since it is no name.
    pub fn allow(&self, host: &str) -> bool {
        let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
        let is_own = |it: IpAddr| {
            it.is_loopback() || it == self.listening || self.listening.is_unspecified()
        };
        address.is_ok_and(is_own) || self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
    }
}

#[cfg(test)]
#[test]
fn only_this_machines_names_and_those_given_are_allowed() {
    let local = Hosts::new([127, 0, 0, 1].into(), &["Rig.example".into()]);
    assert!(
        ["localhost", "LOCALHOST", "127.0.0.1", "[::1]", "rig.example"]
            .iter()
            .all(|it| local.allow(it))
    );
    assert!(
        !["other.example", "localhost.example", "192.0.2.1", ""].iter().any(|it| local.allow(it))
    );
    let open = Hosts::new([0, 0, 0, 0].into(), &[]);
    assert!(open.allow("192.0.2.1") && !open.allow("other.example"));
}
