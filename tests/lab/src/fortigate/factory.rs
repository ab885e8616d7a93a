//! What a VDOM holds when it is new, and shorthand for the rows that both builders write.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::CIPHERTEXT_PREFIX;
use super::tables::{INTERFACES, Tables};

/// Name, TCP ports and UDP ports, with `+` between the items of a list.
const PORT_SERVICES: &str = "ALL_TCP,1-65535, ALL_UDP,,1-65535 AFS3,7000-7009,7000-7009 AOL,5190-5194, BGP,179, \
    CVSPSERVER,2401,2401 DCE-RPC,135,135 DHCP,,67-68 DHCP6,,546+547 DNS,53,53 FINGER,79, FTP,21, FTP_GET,21, \
    FTP_PUT,21, GOPHER,70, GTP,,2123+2152+3386 H323,1720+1503,1719 HTTP,80, HTTPS,443, IKE,,500+4500 IMAP,143, \
    IMAPS,993, IRC,6660-6669, KERBEROS,88+464,88+464 L2TP,1701,1701 LDAP,389, LDAP_UDP,,389 MGCP,,2427+2727 \
    MMS,1755,1024-5000 MS-SQL,1433+1434, MYSQL,3306, NFS,111+2049,111+2049 NNTP,119, NONE,0, NTP,123,123 \
    NetMeeting,1720, ONC-RPC,111,111 PC-Anywhere,5631,5632 POP3,110, POP3S,995, PPTP,1723, \
    QUAKE,,26000+27000+27910+27960 RADIUS,,1812+1813 RADIUS-OLD,,1645+1646 RAUDIO,,7070 RDP,3389, REXEC,512, \
    RIP,,520 RLOGIN,513:512-1023, RSH,514:512-1023, RTSP,554+7070+8554,554 SAMBA,139, SCCP,2000, SIP,5060,5060 \
    SIP-MSNmessenger,1863, SMB,445, SMTP,25, SMTPS,465, SNMP,161-162,161-162 SOCKS,1080,1080 SQUID,3128, SSH,22, \
    SYSLOG,,514 TALK,,517-518 TELNET,23, TFTP,,69 TRACEROUTE,,33434-33535 UUCP,540, VDOLIVE,7000-7010, VNC,5900, \
    WAIS,210, WINFRAME,1494+2598, WINS,1512,1512 X-WINDOWS,6000-6063,";

pub fn furnish(tables: &mut Tables, vdom: &str) {
    let protocol =
        |name: &str, number: u8| json!({"name": name, "protocol": "IP", "protocol-number": number});
    let icmp = |name: &str, protocol: &str, icmp_type: Value| json!({"name": name, "protocol": protocol, "icmptype": icmp_type, "icmpcode": ""});
    let mut services = vec![
        protocol("ALL", 0),
        icmp("ALL_ICMP", "ICMP", "".into()),
        icmp("ALL_ICMP6", "ICMP6", "".into()),
        protocol("GRE", 47),
        protocol("AH", 51),
        protocol("ESP", 50),
        protocol("OSPF", 89),
        icmp("PING", "ICMP", 8.into()),
        icmp("PING6", "ICMP6", 128.into()),
        icmp("TIMESTAMP", "ICMP", 13.into()),
        icmp("INFO_REQUEST", "ICMP", 15.into()),
        icmp("INFO_ADDRESS", "ICMP", 17.into()),
        json!({"name": "webproxy", "proxy": "enable", "protocol": "ALL", "tcp-portrange": "0-65535:0-65535"}),
    ];
    services.extend(PORT_SERVICES.split(' ').map(|service| {
        let parts: Vec<String> = service.split(',').map(|part| part.replace('+', " ")).collect();
        with(port_service(&parts[0], &parts[1], &parts[2]), json!({"category": "General"}))
    }));
    tables.add(vdom, "cmdb/firewall.service/custom", services.into());
    tables.add(
        vdom,
        "cmdb/firewall/address",
        json!([subnet("all", "0.0.0.0/0"), subnet("none", "0.0.0.0/32")]),
    );
    tables.add(
        vdom,
        "cmdb/firewall/address6",
        json!([{"name": "all", "ip6": "::/0"}, {"name": "none", "ip6": "::/128"}]),
    );
    let every_day = "sunday monday tuesday wednesday thursday friday saturday";
    tables.add(
        vdom,
        "cmdb/firewall.schedule/recurring",
        json!([{"name": "always", "day": every_day}, {"name": "none"}]),
    );
    tables.set(vdom, "cmdb/system/sdwan", json!({"zone": ["virtual-wan-link"]}));
    let tunnels = ["ssl", "naf"].map(|kind| json!({"name": format!("{kind}.{vdom}"), "type": "tunnel"}));
    tables.add(vdom, INTERFACES, json!(tunnels));
}

/// `10.7.0.9/24` as FortiOS writes it: `10.7.0.9 255.255.255.0`.
pub fn masked(cidr: &str) -> String {
    let network: Ipv4Net = cidr.parse().expect("an IPv4 address with a prefix length");
    format!("{} {}", network.addr(), network.netmask())
}

pub fn subnet(name: &str, cidr: &str) -> Value {
    json!({"name": name, "subnet": masked(cidr)})
}

pub fn port_service(name: &str, tcp: &str, udp: &str) -> Value {
    json!({"name": name, "tcp-portrange": tcp, "udp-portrange": udp, "sctp-portrange": ""})
}

pub fn secret(suffix: &str) -> String {
    format!("ENC {CIPHERTEXT_PREFIX}{suffix}")
}

/// `row` with more fields.
pub fn with(mut row: Value, fields: Value) -> Value {
    if let (Value::Object(row), Value::Object(fields)) = (&mut row, fields) {
        row.extend(fields);
    }
    row
}
