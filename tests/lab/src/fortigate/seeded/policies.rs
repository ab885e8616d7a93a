//! The rule base.

use serde_json::{Value, json};

use super::{Builder, INTERNET, ROLES, TEAMS};
use crate::fortigate::factory::with;

impl Builder {
    pub(super) fn policies(&mut self) {
        // Rules get moved over the years, so the ids are only roughly in order.
        let mut ids: Vec<usize> = (1..=self.size.policies).collect();
        for _ in 0..ids.len() / 5 {
            let (one, other) = (self.below(ids.len()), self.below(ids.len()));
            ids.swap(one, other);
        }
        for id in ids {
            let policy = self.policy(id);
            self.add("cmdb/firewall/policy", policy);
        }
    }

    fn policy(&mut self, id: usize) -> Value {
        let (from, to) = match self.below(100) {
            ..35 => (self.vlan(), INTERNET),
            35..45 => (INTERNET, self.vlan()),
            _ => (self.vlan(), self.vlan()),
        };
        let name = format!("{}-to-{}-{id}", self.word(TEAMS), self.word(ROLES));
        let services =
            if self.percent(12) { vec!["ALL".into()] } else { self.some(4, |builder| &builder.services) };
        let mut policy = json!({
            "policyid": id, "uuid-idx": 1000 + id, "name": if self.percent(95) { &name } else { "" },
            "status": if self.percent(93) { "enable" } else { "disable" },
            "action": if self.percent(85) { "accept" } else { "deny" },
            "srcintf": [self.interface_name(from)], "dstintf": [self.interface_name(to)], "service": services,
            "logtraffic": self.word(&["all", "all", "utm", "disable"]), "comments": self.comment(),
        });
        policy = with(policy, self.endpoints(from, to));
        if policy["service"] != json!(["ALL"]) && policy["internet-service"].is_null() && self.percent(2) {
            policy["service-negate"] = "enable".into();
        }
        if self.percent(8) {
            policy["schedule"] = self.some(1, |builder| &builder.schedules).remove(0).into();
        }
        if policy["action"] == "accept" {
            policy = with(policy, self.treatment(to));
        } else if from == INTERNET && self.percent(50) {
            policy["match-vip"] = "enable".into();
        }
        policy
    }

    fn interface_name(&mut self, segment: usize) -> String {
        if self.percent(4) { "any".into() } else { self.segments[segment].policy_name.clone() }
    }

    fn endpoints(&mut self, from: usize, to: usize) -> Value {
        let or_all = |names: Vec<String>| if names.is_empty() { vec!["all".into()] } else { names };
        if self.percent(6) {
            let [source, destination] = [from, to]
                .map(|segment| or_all(self.some(2, |builder| &builder.segments[segment].addresses6)));
            return json!({"srcaddr6": source, "dstaddr6": destination});
        }
        let [source, destination] = [from, to].map(|segment| or_all(self.addresses(segment)));
        if to == INTERNET && self.percent(5) {
            let service = self.word(&["Microsoft-Office365", "Google-DNS", "Fortinet-FortiGuard"]);
            return json!({"srcaddr": source, "internet-service": "enable", "internet-service-name": [service], "service": []});
        }
        let published = self.some(2, |builder| &builder.segments[to].virtual_ips);
        if from == INTERNET && !published.is_empty() {
            return json!({"srcaddr": source, "dstaddr": published});
        }
        let mut fields = json!({"srcaddr": source, "dstaddr": destination});
        for (side, names) in [("srcaddr-negate", source), ("dstaddr-negate", destination)] {
            if names != ["all"] && self.percent(3) {
                fields[side] = "enable".into();
            }
        }
        fields
    }

    /// No names stands for `all`.
    fn addresses(&mut self, segment: usize) -> Vec<String> {
        if self.percent(if segment == INTERNET { 50 } else { 12 }) {
            return Vec::new();
        }
        let mut names = self.some(3, |builder| &builder.segments[segment].addresses);
        if self.percent(40) {
            names.truncate(self.below(2));
            names.extend(self.some(2, |builder| &builder.segments[segment].groups));
        }
        names
    }

    /// NAT and security profiles.
    fn treatment(&mut self, to: usize) -> Value {
        let mut fields = json!({});
        if to == INTERNET {
            fields["nat"] = "enable".into();
            if self.percent(15) {
                fields = with(
                    fields,
                    json!({"ippool": "enable", "poolname": self.some(1, |builder| &builder.pools)}),
                );
            }
        }
        if self.percent(40) {
            fields = with(
                fields,
                json!({
                    "utm-status": "enable",
                    "ssl-ssh-profile": self.word(&["certificate-inspection", "deep-inspection"]),
                    "av-profile": self.word(&["", "default"]),
                    "webfilter-profile": self.word(&["", "default", "strict"]),
                    "ips-sensor": self.word(&["default", "protect-servers", "protect-clients"]),
                }),
            );
        }
        fields
    }
}
