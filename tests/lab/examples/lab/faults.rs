//! The `--fault` flag.

use std::str::FromStr;

use fortitape_lab::{Fault, Request};

#[derive(Clone)]
pub struct FaultRule {
    in_path: String,
    fault: Fault,
}

impl FaultRule {
    pub fn apply(&self, request: &Request) -> Option<Fault> {
        request.path.contains(&self.in_path).then(|| self.fault.clone())
    }
}

impl FromStr for FaultRule {
    type Err = String;

    fn from_str(rule: &str) -> Result<Self, String> {
        let (in_path, kind) = rule.rsplit_once('=').ok_or("write TEXT=KIND, such as firewall/vip=403")?;
        let fault = match (kind, kind.parse()) {
            (_, Ok(status @ 200..600)) => Fault::status(status),
            ("html", _) => Fault::html_page(),
            ("envelope", _) => Fault::error_envelope(),
            ("gzip", _) => Fault::Gzip,
            ("hang", _) => Fault::Hang,
            ("drop", _) => Fault::DropBefore,
            ("drop-after", _) => Fault::DropAfter,
            _ => {
                return Err(
                    "KIND is a status from 200 to 599, html, envelope, gzip, hang, drop or drop-after".into(),
                );
            }
        };
        Ok(Self { in_path: in_path.into(), fault })
    }
}
