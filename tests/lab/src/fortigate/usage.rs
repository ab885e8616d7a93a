//! The usage lookup: which rows name an object.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::tables::{Tables, key_of, list, names};

/// Objects of one family share a namespace, so a field can name any of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Address,
    Address6,
    Service,
    Interface,
    Schedule,
    Pool,
    Pool6,
}
use Family::{Address, Address6, Interface, Pool, Pool6, Schedule, Service};

/// The tables that define objects, with their `q_types` code and the tables that could use one.
const KINDS: &[(&str, Family, u32, &str)] = &[
    ("firewall/address", Address, 31, ADDRESS_USERS),
    ("firewall/addrgrp", Address, 33, ADDRESS_USERS),
    ("firewall/vip", Address, 42, VIP_USERS),
    ("firewall/vipgrp", Address, 44, VIP_USERS),
    ("firewall/address6", Address6, 32, ADDRESS6_USERS),
    ("firewall/addrgrp6", Address6, 34, ADDRESS6_USERS),
    ("firewall/vip6", Address6, 43, "firewall/vipgrp6 firewall/policy"),
    ("firewall/vipgrp6", Address6, 45, "firewall/policy"),
    ("firewall.service/custom", Service, 36, SERVICE_USERS),
    ("firewall.service/group", Service, 37, SERVICE_USERS),
    ("system/interface", Interface, 3, INTERFACE_USERS),
    ("system/zone", Interface, 4, "firewall/policy*2 firewall/central-snat-map*2 firewall/local-in-policy"),
    ("firewall.schedule/recurring", Schedule, 39, SCHEDULE_USERS),
    ("firewall.schedule/onetime", Schedule, 38, SCHEDULE_USERS),
    ("firewall.schedule/group", Schedule, 40, SCHEDULE_USERS),
    ("firewall/ippool", Pool, 41, "firewall/policy firewall/central-snat-map firewall/proxy-policy"),
    ("firewall/ippool6", Pool6, 46, "firewall/policy firewall/central-snat-map"),
];

// FortiOS repeats a table for each field that could hold the object, here written `table*times`.
const ADDRESS_USERS: &str = "firewall/addrgrp*2 firewall/policy*4 firewall/vip*3 firewall/local-in-policy*2 \
    firewall/central-snat-map*2 firewall/shaping-policy*2 firewall/security-policy*2 firewall/proxy-policy*3 \
    firewall/interface-policy*2 firewall/DoS-policy*2 firewall/multicast-policy firewall/ttl-policy \
    firewall/access-proxy firewall/access-proxy6 firewall/proxy-address firewall/ssl-ssh-profile \
    firewall/internet-service-custom firewall/internet-service-extension router/static router/policy*2 \
    system/sdwan*4 vpn.ipsec/phase1*3 vpn.ipsec/phase1-interface*3 vpn.ipsec/phase2*2 \
    vpn.ipsec/phase2-interface*2 vpn.ssl/settings*3 vpn.ssl.web/portal*2 authentication/rule*2 \
    authentication/setting*3 user/nac-policy*2 user/security-exempt-list*2 waf/profile*6 icap/profile \
    web-proxy/explicit*2 web-proxy/global web-proxy/profile";
const ADDRESS6_USERS: &str = "firewall/addrgrp6 firewall/policy*2 firewall/local-in-policy6*2 \
    firewall/central-snat-map*2 firewall/shaping-policy*2 system/sdwan*2 vpn.ssl/settings*3";
const VIP_USERS: &str =
    "firewall/vipgrp firewall/policy firewall/security-policy firewall/proxy-policy firewall/access-proxy";
const SERVICE_USERS: &str = "firewall.service/group firewall/policy firewall/vip firewall/local-in-policy \
    firewall/local-in-policy6 firewall/security-policy firewall/shaping-policy firewall/proxy-policy \
    firewall/ttl-policy firewall/interface-policy firewall/interface-policy6 firewall/DoS-policy \
    firewall/DoS-policy6 system/sdwan user/security-exempt-list vpn.ipsec/phase1 vpn.ipsec/phase1-interface";
const SCHEDULE_USERS: &str =
    "firewall.schedule/group firewall/policy firewall/local-in-policy firewall/shaping-policy";
/// No such reply is among the captures; only its length, 234, is that of a real one.
const INTERFACE_USERS: &str = "system/interface*12 system/zone system/virtual-switch*3 system.dhcp/server \
    system/sdwan*14 system/ha*8 system/link-monitor*2 system/ntp*3 system/dns*2 firewall/policy*2 \
    firewall/address*2 firewall/vip*2 firewall/vipgrp firewall/ippool*2 firewall/local-in-policy \
    firewall/central-snat-map*2 firewall/shaping-policy*2 router/static router/static6 router/policy*2 \
    router/bgp*24 router/ospf*24 router/rip*24 router/multicast*24 vpn.ipsec/phase1-interface*6 \
    vpn.ssl/settings*6 switch-controller/managed-switch*30 wireless-controller/wtp-profile*32";

/// The fields that name objects. `list.field` looks inside each member; `field>attribute` is reported under
/// another name, as FortiOS does.
const REFERENCES: &[(&str, Family, &str)] = &[
    ("system/interface", Interface, "interface>name member"),
    ("system/virtual-switch", Interface, "port"),
    ("system/zone", Interface, "interface"),
    ("system/sdwan", Interface, "members.interface"),
    ("system/sdwan", Address, "service.src service.dst"),
    ("system.dhcp/server", Interface, "interface>id"),
    ("firewall/address", Interface, "interface>name associated-interface"),
    ("firewall/addrgrp", Address, "member exclude-member"),
    ("firewall/addrgrp6", Address6, "member exclude-member"),
    ("firewall.service/group", Service, "member"),
    ("firewall.schedule/group", Schedule, "member"),
    ("firewall/ippool", Interface, "arp-intf associated-interface"),
    ("firewall/vip", Interface, "extintf srcintf-filter"),
    ("firewall/vip", Address, "extaddr mapped-addr"),
    ("firewall/vip", Service, "service"),
    ("firewall/vipgrp", Interface, "interface"),
    ("firewall/vipgrp", Address, "member"),
    ("firewall/vipgrp6", Address6, "member"),
    ("vpn.ipsec/phase1-interface", Interface, "interface"),
    ("vpn.ipsec/phase2-interface", Address, "src-name dst-name"),
    ("firewall/policy", Interface, "srcintf dstintf"),
    ("firewall/policy", Address, "srcaddr dstaddr rtp-addr"),
    ("firewall/policy", Address6, "srcaddr6 dstaddr6"),
    ("firewall/policy", Service, "service"),
    ("firewall/policy", Schedule, "schedule"),
    ("firewall/policy", Pool, "poolname"),
    ("firewall/policy", Pool6, "poolname6"),
    ("firewall/local-in-policy", Interface, "intf"),
    ("firewall/local-in-policy", Address, "srcaddr dstaddr"),
    ("firewall/local-in-policy", Service, "service"),
    ("firewall/local-in-policy", Schedule, "schedule"),
    ("firewall/central-snat-map", Interface, "srcintf dstintf"),
    ("firewall/central-snat-map", Address, "orig-addr dst-addr"),
    ("firewall/central-snat-map", Pool, "nat-ippool"),
    ("router/static", Interface, "device"),
    ("router/static", Address, "dstaddr"),
    ("router/static6", Interface, "device"),
    ("router/policy", Interface, "input-device output-device"),
    ("router/policy", Address, "srcaddr dstaddr"),
];

/// One VDOM's references. An interface of another VDOM therefore looks unused.
pub struct Usage {
    defined: HashSet<(&'static str, String)>,
    uses: HashMap<(Family, String), Vec<Value>>,
}

impl Usage {
    pub fn index(tables: &Tables, vdom: &str) -> Self {
        let rows = |table: &str| tables.rows(vdom, &format!("cmdb/{table}"));
        let defined =
            KINDS.iter().flat_map(|&(table, ..)| rows(table).map(move |row| (table, key_of(row)))).collect();
        let mut uses: HashMap<_, Vec<_>> = HashMap::new();
        for &(table, family, fields) in REFERENCES {
            for row in rows(table) {
                for field in fields.split(' ') {
                    let (field, attribute) = field.split_once('>').unwrap_or((field, field));
                    for name in named_in(row, field) {
                        uses.entry((family, name)).or_default().push(use_of(table, row, vdom, attribute));
                    }
                }
            }
        }
        Self { defined, uses }
    }

    /// As on an appliance, a name that the table does not hold looks just like an unused object.
    pub fn look_up(&self, table: &str, name: &str) -> Value {
        let Some(&(table, family, code, users)) = KINDS.iter().find(|(kind, ..)| *kind == table) else {
            return json!({"can_use": [], "currently_using": [], "q_types": []});
        };
        let uses =
            self.uses.get(&(family, name.into())).filter(|_| self.defined.contains(&(table, name.into())));
        let can_use = users.split(' ').flat_map(|user| {
            let (user, times) = user.split_once('*').unwrap_or((user, "1"));
            let (path, name) = user.split_once('/').expect("path/name");
            vec![json!({"path": path, "name": name, "range": "vdom"}); times.parse().expect("a count")]
        });
        json!({
            "can_use": can_use.collect::<Value>(),
            "currently_using": uses.map_or(&[][..], Vec::as_slice),
            "q_types": [code],
        })
    }
}

fn named_in(row: &Value, field: &str) -> Vec<String> {
    match field.split_once('.') {
        Some((outer, inner)) => list(&row[outer]).iter().flat_map(|member| names(&member[inner])).collect(),
        None => names(&row[field]),
    }
}

fn use_of(table: &str, row: &Value, vdom: &str, attribute: &str) -> Value {
    let (path, name) = table.split_once('/').expect("path/name");
    let (table_type, key) =
        if row.get("q_origin_key").is_some() { ("table", key_of(row)) } else { ("complex", String::new()) };
    json!({
        "path": path, "name": name, "reference_count": 0, "static": false, "table_type": table_type,
        "mkey": key, "vdom": vdom, "range": "vdom", "attribute": attribute,
    })
}
