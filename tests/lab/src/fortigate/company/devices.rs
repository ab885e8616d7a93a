//! Who is on the network: wifi clients, leases and ARP entries.

use serde_json::{Value, json};

use crate::fortigate::NOW;
use crate::fortigate::factory::with;
use crate::fortigate::tables::Tables;

fn mac(last: &str) -> String {
    format!("00:00:5e:00:53:{last}")
}

pub fn add(tables: &mut Tables) {
    let client = |last: &str, ip: &str, network: &str, signal: i32, fields: Value| {
        let row = json!({
            "mac": mac(last), "ip": ip, "ssid": format!("example-{network}"), "vap_name": format!("{network}-wifi"),
            "signal": signal, "snr": signal + 95,
        });
        with(row, fields)
    };
    // The wifi controller writes MACs in upper case here, so that a join must fold them.
    tables.add(
        "root",
        "monitor/wifi/client",
        json!([
            client(
                "84",
                "10.20.30.84",
                "corp",
                -52,
                json!({"mac": mac("84").to_uppercase(), "hostname": "fin-ws-07", "os": "Windows"})
            ),
            client("08", "10.20.30.8", "corp", -61, json!({"data_rate_bps": 866_700_000, "data_rate": 8667})),
            client("2a", "0.0.0.0", "corp", -70, json!({"data_rate_bps": 72_200_000, "data_rate": 722})),
            client("3b", "10.20.30.59", "corp", -48, json!({"hostname": "meeting-room-display"})),
            client(
                "c1",
                "192.168.50.23",
                "guest",
                -77,
                json!({"authentication": "fail", "sta_auth": "fail"})
            ),
        ]),
    );

    let lease = |last: &str, ip: &str, interface: &str, server: u64, fields: Value| {
        let expires = NOW + 86_400 * server;
        with(
            json!({"mac": mac(last), "ip": ip, "interface": interface, "server_mkey": server, "expire_time": expires}),
            fields,
        )
    };
    tables.add(
        "root",
        "monitor/system/dhcp",
        json!([
            lease(
                "84",
                "10.20.30.84",
                "corp-wifi",
                2,
                json!({"hostname": "fin-ws-07", "vci": "MSFT 5.0", "reserved": true})
            ),
            lease("08", "10.20.30.8", "corp-wifi", 2, json!({"hostname": "sales-lt-03"})),
            lease("2a", "10.20.30.42", "corp-wifi", 2, json!({"vci": "android-dhcp-14"})),
            lease(
                "70",
                "10.20.20.112",
                "office",
                1,
                json!({"hostname": "fin-ws-12", "vci": "MSFT 5.0", "reserved": true})
            ),
            lease("71", "10.20.20.57", "office", 1, json!({"hostname": "HR-WS-02"})),
            lease("90", "10.20.40.15", "voice", 4, json!({"hostname": "phone-reception"})),
            lease("c1", "192.168.50.23", "guest-wifi", 3, json!({})),
            lease("71", "2001:db8:20:20::57", "office", 1, json!({"hostname": "HR-WS-02", "type": "ipv6"})),
        ]),
    );

    let entries = [
        ("01", "198.51.100.1", "wan1"),
        ("84", "10.20.30.84", "corp-wifi"),
        ("08", "10.20.30.8", "corp-wifi"),
        ("70", "10.20.20.112", "office"),
        ("71", "10.20.20.57", "office"),
        ("d0", "10.20.20.200", "office"),
        ("11", "10.20.10.11", "servers"),
        ("12", "10.20.10.12", "servers"),
        ("20", "10.20.10.20", "servers"),
        ("20", "10.20.11.20", "servers"),
        ("30", "10.20.10.30", "servers"),
        ("40", "10.20.10.40", "servers"),
        ("90", "10.20.40.15", "voice"),
        ("a0", "172.16.10.10", "dmz"),
        ("a1", "172.16.10.25", "dmz"),
    ];
    let entries =
        entries.map(|(last, ip, interface)| json!({"ip": ip, "mac": mac(last), "interface": interface}));
    tables.add("root", "monitor/network/arp", json!(entries));
}
