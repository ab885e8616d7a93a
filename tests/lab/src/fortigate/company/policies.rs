//! The rule base, in evaluation order, which is not the order of the ids.

use serde_json::{Value, json};

use crate::fortigate::factory::with;
use crate::fortigate::tables::Tables;

/// An accepting rule from `"from | to | source | destination | service"`, with commas inside each list.
pub fn rule(id: u32, name: &str, columns: &str, fields: Value) -> Value {
    let mut policy = json!({"policyid": id, "name": name, "action": "accept", "uuid-idx": 600 + id});
    for (field, column) in
        ["srcintf", "dstintf", "srcaddr", "dstaddr", "service"].iter().zip(columns.split('|'))
    {
        policy[field] = column.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    }
    with(policy, fields)
}

pub fn add(tables: &mut Tables) {
    let policies = [outbound(), inside(), inbound()].concat();
    tables.add("root", "cmdb/firewall/policy", policies.into());
    let never_hit = json!({
        "active_sessions": 0, "bytes": 0, "packets": 0, "last_used": null, "first_used": null, "hit_count": null,
    });
    for id in ["14", "19"] {
        tables.update("root", "monitor/firewall/policy", id, never_hit.clone());
    }
    tables.add("root", "cmdb/firewall/local-in-policy", json!({
        "policyid": 1, "intf": "wan1", "srcaddr": ["geo-antarctica"], "dstaddr": ["all"], "service": ["IKE"],
    }));
}

fn outbound() -> Vec<Value> {
    vec![
        rule(
            20,
            "block-known-bad",
            "any | wan1, wan2 | all | blocked-hosts | ALL",
            json!({
                "action": "deny", "logtraffic": "all", "comments": "The SOC adds indicators to blocked-hosts",
            }),
        ),
        rule(
            12,
            "finance-to-internet",
            "staff | wan1 | finance-hosts | all | web-and-dns",
            json!({
                "nat": "enable", "logtraffic": "all", "comments": "Banking portals break under inspection",
            }),
        ),
        rule(
            1,
            "staff-to-internet",
            "staff | wan1, wan2 | staff-except-printers | all | web-and-dns, NTP",
            json!({
                "nat": "enable", "utm-status": "enable", "ssl-ssh-profile": "certificate-inspection",
                "av-profile": "default", "webfilter-profile": "staff-web", "ips-sensor": "default",
            }),
        ),
        rule(
            14,
            "block-payroll-web",
            "staff | wan1 | fin-ws-12 | all | HTTP",
            json!({
                "action": "deny", "comments": "Payroll must not browse unencrypted",
            }),
        ),
        rule(
            15,
            "staff-to-office-suite",
            "staff | wan1 | staff-nets | | ",
            json!({
                "nat": "enable", "internet-service": "enable", "internet-service-name": ["Microsoft-Office365"],
            }),
        ),
        rule(
            2,
            "guests-to-internet",
            "guest-wifi | wan1 | guest-net | internal-nets | web-and-dns",
            json!({
                "dstaddr-negate": "enable", "schedule": "office-hours", "nat": "enable", "ippool": "enable",
                "poolname": ["guest-pool"],
            }),
        ),
        rule(
            7,
            "server-updates",
            "servers | wan1 | all-servers | updates.example.com | web",
            json!({"nat": "enable"}),
        ),
        rule(
            8,
            "offsite-backup",
            "servers | wan1 | file-01, database-server | backup-cloud | HTTPS",
            json!({
                "nat": "enable", "schedule": "maintenance",
            }),
        ),
        rule(
            9,
            "phones-to-carrier",
            "voice | wan1 | voice-net | all | VOICE",
            json!({"nat": "enable", "logtraffic": "disable"}),
        ),
        rule(21, "mail-out", "dmz | wan1 | mail-01 | all | SMTP, DNS", json!({"nat": "enable"})),
        rule(
            16,
            "ipv6-to-internet",
            "staff, servers | wan1 | | | web-and-dns, PING6",
            json!({
                "srcaddr6": ["internal-nets6"], "dstaddr6": ["all"],
            }),
        ),
    ]
}

fn inside() -> Vec<Value> {
    vec![
        rule(
            3,
            "staff-to-directory",
            "staff | servers | staff-nets | core-servers | directory, PING",
            json!({}),
        ),
        rule(
            4,
            "finance-to-erp",
            "staff | servers | finance-hosts | erp-01 | ERP",
            json!({"logtraffic": "all"}),
        ),
        rule(
            17,
            "intranet-over-ipv6",
            "staff | servers | | | web",
            json!({
                "srcaddr6": ["office-net6"], "dstaddr6": ["intranet"],
            }),
        ),
        rule(
            18,
            "staff-to-research",
            "staff | servers | office-net | research | remote-admin, TELNET",
            json!({
                "service-negate": "enable", "comments": "Anything but remote shells",
            }),
        ),
        rule(6, "web-to-database", "dmz | servers | www-01 | db-01 | POSTGRES", json!({})),
        rule(10, "", "vpn-branch | servers | branch-net | servers-net | ALL", json!({})),
        rule(
            11,
            "remote-admins",
            "ssl.root | servers, dmz | sslvpn-clients | servers-net, dmz-net | remote-admin",
            json!({
                "groups": ["it-admins"], "logtraffic": "all",
            }),
        ),
        rule(
            19,
            "auditor-access",
            "guest-wifi | servers | guest-net | erp-01 | ERP",
            json!({
                "schedule": "audit-week", "comments": "Left over from the last audit",
            }),
        ),
    ]
}

fn inbound() -> Vec<Value> {
    vec![
        rule(
            5,
            "internet-to-dmz",
            "wan1 | dmz | all | public-services | ERP, SMTP",
            json!({
                "utm-status": "enable", "ips-sensor": "protect-servers", "logtraffic": "all",
            }),
        ),
        rule(
            22,
            "partner-upload",
            "wan1 | servers | all | vip-partner-sftp | SSH",
            json!({"logtraffic": "all"}),
        ),
        rule(
            13,
            "temporary-allow-all",
            "any | any | all | all | ALL",
            json!({
                "status": "disable", "comments": "Used during the switch replacement",
            }),
        ),
    ]
}
