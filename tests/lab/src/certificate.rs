//! Server certificates, generated afresh so that no private key is ever committed.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use sha2::{Digest, Sha256};

#[derive(Clone, Debug)]
pub struct Certificate {
    /// The server's own certificate.
    pub pem: String,
    /// What a client must trust: the issuer, which for a self-signed certificate is the certificate.
    pub ca_pem: String,
    /// SHA-256 of the server's certificate, as 64 lower-case hex digits.
    pub sha256: String,
    pub(crate) config: Arc<ServerConfig>,
}

impl Certificate {
    /// Issued by a new lab CA, for `127.0.0.1` and `localhost`.
    pub fn issued_by_lab_ca() -> Self {
        Self::issued_for(&["127.0.0.1", "localhost"])
    }

    pub fn issued_for(names: &[&str]) -> Self {
        let mut ca = params("Synthetic lab CA", &[]);
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let ca_key = new_key();
        let ca_pem = ca.self_signed(&ca_key).expect("signing the CA").pem();

        let mut server = params("Synthetic lab appliance", names);
        // Python 3.13 verifies strictly and refuses a chain without these.
        server.is_ca = IsCa::ExplicitNoCa;
        server.use_authority_key_identifier_extension = true;
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = new_key();
        let certificate = server.signed_by(&key, &Issuer::new(ca, ca_key)).expect("signing the certificate");
        Self::new(&certificate, &key, ca_pem)
    }

    /// As an appliance leaves the factory: self-signed, with no alternative name, so it matches no host.
    pub fn factory() -> Self {
        let key = new_key();
        let certificate = params("FortiGate", &[]).self_signed(&key).expect("signing the certificate");
        Self::new(&certificate, &key, certificate.pem())
    }

    fn new(certificate: &rcgen::Certificate, key: &KeyPair, ca_pem: String) -> Self {
        #[allow(deprecated, reason = "a loopback test server needs no post-quantum key exchange")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )
            .expect("the key belongs to the certificate");
        let sha256 = hex::encode(Sha256::digest(certificate.der()));
        Self { pem: certificate.pem(), ca_pem, sha256, config: Arc::new(config) }
    }
}

fn params(common_name: &str, alternative_names: &[&str]) -> CertificateParams {
    let names: Vec<String> = alternative_names.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(names).expect("the names are ASCII");
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("generating a key")
}
