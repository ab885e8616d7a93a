//! Hosts on the network: all in ARP, most with a lease, some on wifi.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use serde_json::json;

use super::{Builder, TEAMS};
use crate::fortigate::NOW;

impl Builder {
    pub(super) fn devices(&mut self) {
        let mut taken = HashSet::new();
        for index in 0..self.size.addresses / 4 + 4 {
            let segment = self.vlan();
            let ip = Ipv4Addr::from(self.host_in(segment)).to_string();
            if taken.insert(ip.clone()) {
                self.device(index, segment, &ip);
            }
        }
    }

    fn device(&mut self, index: usize, segment: usize, ip: &str) {
        let interface = self.segments[segment].interface.clone();
        let [a, b, c, d, e, ..] = self.random.u64(..).to_le_bytes();
        // The leading 02 marks a locally administered address, which no vendor owns.
        let mac = format!("02:{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}");
        let age = self.below(600);
        self.add("monitor/network/arp", json!({"ip": ip, "mac": mac, "interface": interface, "age": age}));
        if !self.percent(70) {
            return;
        }
        let hostname = format!("{}-lt-{index:03}", self.word(TEAMS));
        let expires = NOW + self.random.u64(600..604_800);
        self.add(
            "monitor/system/dhcp",
            json!({
                "ip": ip, "mac": mac, "hostname": hostname, "interface": interface, "expire_time": expires,
                "server_mkey": segment,
            }),
        );
        if self.percent(45) {
            let (signal, rate) = (self.random.i32(-82..-40), self.random.u64(65..8667));
            let ssid = self.word(&["example-corp", "example-corp", "example-guest"]);
            let since = NOW - self.random.u64(..30_000);
            self.add("monitor/wifi/client", json!({
                "ip": ip, "mac": mac, "hostname": hostname, "ssid": ssid, "vap_name": ssid, "signal": signal,
                "snr": signal + 95, "data_rate": rate, "data_rate_bps": rate * 100_000, "association_time": since,
            }));
        }
    }
}
