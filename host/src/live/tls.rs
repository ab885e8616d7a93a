//! Which certificates are trusted. A factory certificate matches no name, so a refusal gives the
//! fingerprint to pin.

use std::sync::{Arc, OnceLock};

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use sha2::{Digest, Sha256};

use crate::settings::Trust;

pub fn config(trust: Trust) -> anyhow::Result<ClientConfig> {
    let provider = provider();
    let verifier =
        Verifier { trust, roots: OnceLock::new(), algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

pub fn provider() -> Arc<crypto::CryptoProvider> {
    #[allow(
        deprecated,
        reason = "it lacks only post-quantum key exchange; aws-lc would add minutes to a build"
    )]
    let provider = crypto::ring::default_provider();
    Arc::new(provider)
}

pub fn explain(origin: &str, error: &Error) -> String {
    match error {
        Error::General(refusal) => format!("The certificate of {origin} {refusal}"),
        Error::InvalidMessage(_) => {
            format!(
                "{origin} did not answer in TLS. If that port speaks plain HTTP, start the URL with http://."
            )
        }
        other => format!("The TLS handshake with {origin} failed: {other}."),
    }
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    /// Loading the system's takes tens of milliseconds, so it waits until they are needed.
    roots: OnceLock<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn verify_chain(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let roots = self.roots.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(match &self.trust {
                Trust::Authorities(certificates) => certificates.clone(),
                _ => rustls_native_certs::load_native_certs().certs,
            });
            roots
        });
        let leaf = ParsedCertificate::try_from(leaf)?;
        verify_server_cert_signed_by_trust_anchor(&leaf, roots, chain, now, self.algorithms.all)?;
        verify_server_name(&leaf, name)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let fingerprint: [u8; 32] = Sha256::digest(leaf).into();
        let verdict = match &self.trust {
            Trust::Anything => Ok(()),
            Trust::Pin(pin) if *pin == fingerprint => Ok(()),
            Trust::Pin(_) => Err("does not match the pin".to_owned()),
            // A CA file that holds the appliance's own certificate is as good as a pin.
            Trust::Authorities(certificates) if certificates.contains(leaf) => Ok(()),
            _ => {
                self.verify_chain(leaf, chain, name, now).map_err(|error| format!("is not trusted ({error})"))
            }
        };
        verdict.map(|()| ServerCertVerified::assertion()).map_err(|reason| {
            Error::General(format!(
                "{reason}, so nothing was sent. Its SHA-256 fingerprint is {}. If the appliance shows the same one, \
                 set it as FORTIGATE_PIN_SHA256, FSR_PIN_SHA256 or `pin_sha256`; or name its CA in \
                 FORTIGATE_CA_FILE, FSR_CA_FILE or `ca_file`.",
                hex::encode(fingerprint)
            ))
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, leaf, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
