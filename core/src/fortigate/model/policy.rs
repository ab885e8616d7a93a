//! Firewall policies. Their order in the table is the order of evaluation.

use serde_json::value::RawValue;

use super::{first_set, is_on};
use crate::fortigate::{
    api::Record,
    wire::{Raw, wire_row},
};

wire_row! {
    pub struct Policy {
        id: Option<i64> = "policyid",
        given_name: String = "name",
        status: Option<bool> = "status",
        given_action: String = "action",
        from: Vec<String> = "srcintf",
        to: Vec<String> = "dstintf",
        source: Vec<String> = "srcaddr",
        destination: Vec<String> = "dstaddr",
        source6: Vec<String> = "srcaddr6",
        destination6: Vec<String> = "dstaddr6",
        services: Vec<String> = "service",
        schedule: String = "schedule",
        source_negated: bool = "srcaddr-negate",
        destination_negated: bool = "dstaddr-negate",
        source6_negated: bool = "srcaddr6-negate",
        destination6_negated: bool = "dstaddr6-negate",
        service_negated: bool = "service-negate",
        user_groups: Vec<String> = "groups",
        users: Vec<String> = "users",
        fsso_groups: Vec<String> = "fsso-groups",
        nat: bool = "nat",
        uses_pools: bool = "ippool",
        pools: Vec<String> = "poolname",
        pools6: Vec<String> = "poolname6",
        log: String = "logtraffic",
        comment: String = "comments",
        source_internet: InternetServices,
        destination_internet: InternetServices,
        /// Other fields that are set and change what the policy matches.
        conditions: Vec<(String, Box<RawValue>)>,
        /// Fields that are set and whose effect is not known here.
        unknown: Vec<(String, Box<RawValue>)>,
    }
    else Policy::sort_other
}

/// While enabled, these take the place of the address list on their side of a policy.
#[derive(Default)]
pub struct InternetServices {
    pub enabled: bool,
    pub negated: bool,
    pub names: Vec<String>,
}

impl InternetServices {
    /// Takes the field whose name ends in `suffix`, if it is one of its own.
    fn take(&mut self, suffix: &str, value: Raw) -> bool {
        match suffix {
            "" => self.enabled = value.read(),
            "-negate" => self.negated = value.read(),
            "-name" | "-id" | "-group" | "-custom" | "-custom-group" => {
                self.names.extend(value.read::<Vec<String>>());
            }
            _ => return false,
        }
        true
    }
}

impl Record for Policy {
    fn key(&self) -> String {
        format!("{:?}", self.id)
    }
}

impl Policy {
    pub fn name(&self) -> String {
        match self.id {
            Some(id) if self.given_name.is_empty() => format!("policy-{id}"),
            _ => self.given_name.clone(),
        }
    }

    pub fn is_enabled(&self) -> bool {
        is_on(self.status)
    }

    pub fn action(&self) -> &str {
        first_set([&*self.given_action, "deny"])
    }

    pub fn interfaces(&self) -> impl Iterator<Item = &String> {
        self.from.iter().chain(&self.to)
    }

    pub fn addresses(&self) -> impl Iterator<Item = &String> {
        [&self.source, &self.destination, &self.source6, &self.destination6].into_iter().flatten()
    }

    fn sort_other(&mut self, key: &str, value: Raw) -> bool {
        if value.is_blank() || is_about_handling(key) || is_idle_default(key, &value.text()) {
            return false;
        }
        let is_taken = match key.strip_prefix("internet-service") {
            Some(suffix) => match suffix.strip_prefix("-src") {
                Some(suffix) => self.source_internet.take(suffix, value),
                None => self.destination_internet.take(suffix, value),
            },
            None => false,
        };
        if !is_taken {
            let list = if changes_match(key) { &mut self.conditions } else { &mut self.unknown };
            list.push((key.to_owned(), value.json().to_owned()));
        }
        true
    }
}

/// Defaults that are not blank, yet narrow nothing.
fn is_idle_default(key: &str, value: &str) -> bool {
    matches!(
        (key, value),
        ("tos" | "tos-mask", "0x00")
            | ("reputation-direction" | "reputation-direction6", "destination")
            | ("geoip-match", "physical-location")
            | ("ztna-tags-match-logic", "or")
            | ("policy-expiry-date", "0000-00-00 00:00:00")
    )
}

fn changes_match(key: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "geoip-",
        "internet-service",
        "match-vip",
        "nat46",
        "nat64",
        "policy-expiry",
        "reputation-",
        "sgt",
        "src-vendor-mac",
        "tos",
        "vlan-filter",
        "ztna-",
    ];
    PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// The fields of FortiOS 7.0 that say how matched traffic is handled, not what matches.
#[rustfmt::skip]
fn is_about_handling(key: &str) -> bool {
    matches!(
        key,
        "anti-replay" | "application-list" | "auth-cert" | "auth-path" | "auth-redirect-addr"
        | "auto-asic-offload" | "av-profile" | "block-notification" | "captive-portal-exempt"
        | "capture-packet" | "cifs-profile" | "custom-log-fields" | "decrypted-traffic-mirror"
        | "delay-tcp-npu-session" | "diffserv-forward" | "diffserv-reverse" | "diffservcode-forward"
        | "diffservcode-rev" | "disclaimer" | "dlp-sensor" | "dnsfilter-profile" | "dsri"
        | "dynamic-shaping" | "email-collect" | "emailfilter-profile" | "fec" | "file-filter-profile"
        | "firewall-session-dirty" | "fixedport" | "fsso-agent-for-ntlm" | "global-label"
        | "http-policy-redirect" | "icap-profile" | "identity-based-route" | "inbound" | "inspection-mode"
        | "ips-sensor" | "label" | "logtraffic-start" | "natinbound" | "natip" | "natoutbound"
        | "np-acceleration" | "ntlm" | "ntlm-enabled-browsers" | "ntlm-guest" | "outbound"
        | "passive-wan-health-measurement" | "per-ip-shaper" | "permit-any-host" | "permit-stun-host"
        | "profile-group" | "profile-protocol-options" | "profile-type" | "q_origin_key"
        | "radius-mac-auth-bypass" | "redirect-url" | "replacemsg-override-group" | "rtp-addr" | "rtp-nat"
        | "schedule-timeout" | "sctp-filter-profile" | "send-deny-packet" | "session-ttl"
        | "ssh-filter-profile" | "ssh-policy-redirect" | "ssl-ssh-profile" | "tcp-mss-receiver"
        | "tcp-mss-sender" | "tcp-session-without-syn" | "timeout-send-rst" | "traffic-shaper"
        | "traffic-shaper-reverse" | "utm-status" | "uuid" | "uuid-idx" | "videofilter-profile"
        | "vlan-cos-fwd" | "vlan-cos-rev" | "voip-profile" | "vpntunnel" | "waf-profile" | "wanopt"
        | "wanopt-detection" | "wanopt-passive-opt" | "wanopt-peer" | "wanopt-profile" | "wccp" | "webcache"
        | "webcache-https" | "webfilter-profile" | "webproxy-forward-server" | "webproxy-profile"
    )
}
