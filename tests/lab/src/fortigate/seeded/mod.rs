//! A random firewall of any size, shaped like a grown one: mostly hosts, a few large groups, rules that overlap.
//!
//! VLAN `n` holds `10.n.0.0/16` and `2001:db8:n::/48`; the internet is `198.18.0.0/15`.

mod devices;
mod network;
mod objects;
mod policies;

use fastrand::Rng;
use serde_json::Value;

use super::factory;
use super::tables::Tables;

/// The other tables grow in proportion to these two.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Rows of `firewall/address`, counting `all` and `none`.
    pub addresses: usize,
    pub policies: usize,
}

impl Size {
    pub fn new(addresses: usize, policies: usize) -> Self {
        Self { addresses, policies }
    }
}

impl Default for Size {
    fn default() -> Self {
        Self::new(400, 150)
    }
}

/// A VLAN or the internet, with the objects that lie there.
#[derive(Default)]
struct Segment {
    /// The second octet; 0 for the internet.
    number: u8,
    interface: String,
    /// What a policy calls it: its zone, if it is in one.
    policy_name: String,
    addresses: Vec<String>,
    groups: Vec<String>,
    addresses6: Vec<String>,
    virtual_ips: Vec<String>,
}

struct Builder {
    random: Rng,
    size: Size,
    tables: Tables,
    /// The internet comes first.
    segments: Vec<Segment>,
    services: Vec<String>,
    schedules: Vec<String>,
    pools: Vec<String>,
}

const INTERNET: usize = 0;
const TEAMS: &[&str] =
    &["sales", "finance", "hr", "dev", "ops", "legal", "support", "lab", "plant", "retail"];
const ROLES: &[&str] =
    &["web", "app", "db", "file", "dns", "mail", "proxy", "build", "backup", "erp", "cam", "ws"];

pub fn build(seed: u64, size: Size) -> Tables {
    let mut builder = Builder {
        random: Rng::with_seed(seed),
        size,
        tables: Tables::new(),
        segments: Vec::new(),
        services: Vec::new(),
        schedules: Vec::new(),
        pools: Vec::new(),
    };
    builder.network();
    factory::furnish(&mut builder.tables, "root");
    builder.objects();
    builder.policies();
    builder.devices();
    builder.tables
}

impl Builder {
    fn add(&mut self, table: &str, rows: Value) {
        self.tables.add("root", table, rows);
    }

    // Only fixed-width numbers are drawn, so that a seed means the same firewall on every platform.
    fn below(&mut self, limit: usize) -> usize {
        self.random.u32(..limit as u32) as usize
    }

    fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn word(&mut self, words: &[&'static str]) -> &'static str {
        words[self.below(words.len())]
    }

    /// Up to `most` different names, and at least one unless there are none to choose from.
    fn some(&mut self, most: usize, names: impl Fn(&Self) -> &Vec<String>) -> Vec<String> {
        let available = names(self).len();
        let mut chosen = Vec::new();
        for _ in 0..available.min(1 + self.below(most)) {
            let index = self.below(available);
            if !chosen.contains(&names(self)[index]) {
                chosen.push(names(self)[index].clone());
            }
        }
        chosen
    }

    fn vlan(&mut self) -> usize {
        1 + self.below(self.segments.len() - 1)
    }

    /// Hosts crowd into a few /24s of their segment, so that objects overlap.
    fn host_in(&mut self, segment: usize) -> [u8; 4] {
        let (third, fourth) = (self.random.u8(..8), self.random.u8(2..250));
        match self.segments[segment].number {
            0 => [198, self.random.u8(18..20), third, fourth],
            number => [10, number, third, fourth],
        }
    }

    fn comment(&mut self) -> String {
        if !self.percent(35) {
            return String::new();
        }
        let (team, role) = (self.word(TEAMS), self.word(ROLES));
        let reason =
            self.word(&["Requested by", "Migration for", "Temporary, for", "Reviewed with", "Owned by"]);
        format!("{reason} {team} ({role}), change CHG{:06}", self.below(400_000))
    }
}
