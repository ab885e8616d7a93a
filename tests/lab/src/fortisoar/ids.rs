//! Identifiers that depend on a label alone, so that two labs given the same writes agree.

use sha2::{Digest, Sha256};

pub fn digest(label: &str) -> String {
    hex::encode(Sha256::digest(label))
}

pub fn uuid(label: &str) -> String {
    let hex = digest(label);
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}

pub fn iri(table: &str, uuid: &str) -> String {
    format!("/api/3/{table}/{uuid}")
}

/// The uuid of an IRI; other text is returned whole.
pub fn tail(reference: &str) -> &str {
    match reference.strip_prefix("/api/3/") {
        Some(rest) => rest.rsplit('/').next().unwrap_or(rest),
        None => reference,
    }
}
