//! Encrypting connections, with the meanings that `sslmode` has in PostgreSQL's own client.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tenon_model::{Code, Diagnostic};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::invalid;
use crate::Result;

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    authorities: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Takes the values of `sslmode` and `sslrootcert`.
pub(super) fn choose(mode: Option<&str>, file: Option<&str>) -> Result<(SslMode, MakeRustlsConnect)> {
    let mode = mode.unwrap_or(if file.is_some() { "verify-full" } else { "prefer" }).to_ascii_lowercase();
    let (ssl_mode, authorities) = match (&*mode, file) {
        ("disable", _) => (SslMode::Disable, None),
        ("verify-full", None | Some("system")) => (SslMode::Require, Some(of_system()?)),
        ("prefer" | "require" | "verify-ca", Some("system")) | ("verify-ca", None) => {
            let cause = format!("with `sslmode={mode}`, the system's authorities would vouch for any server");
            return Err(invalid(&cause, "use `sslmode=verify-full`, or name your authority's file in `sslrootcert`"));
        }
        ("prefer", file) => (SslMode::Prefer, file.map(of_file).transpose()?),
        ("require" | "verify-ca" | "verify-full", file) => (SslMode::Require, file.map(of_file).transpose()?),
        _ => return Err(invalid("`sslmode` is unknown", "use disable, prefer, require, verify-ca or verify-full")),
    };
    let provider = aws_lc_rs::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(|error| Diagnostic::error(Code::Io, format!("cannot set up TLS: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier {
            authorities,
            checks_name: mode == "verify-full",
            algorithms,
        }))
        .with_no_client_auth();
    Ok((ssl_mode, MakeRustlsConnect::new(config)))
}

fn of_system() -> Result<RootCertStore> {
    trusting(rustls_native_certs::load_native_certs().certs, "the system's store")
}

fn of_file(file: &str) -> Result<RootCertStore> {
    let text = std::fs::read(file).map_err(|error| Diagnostic::io("read", Path::new(file), &error))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    trusting(CertificateDer::pem_slice_iter(text).flatten().collect(), file)
}

fn trusting(certificates: Vec<CertificateDer>, source: &str) -> Result<RootCertStore> {
    let mut authorities = RootCertStore::empty();
    authorities.add_parsable_certificates(certificates);
    if authorities.is_empty() {
        let help = "set `sslrootcert` to a PEM file of the authority that signed the server's certificate";
        return Err(invalid(&format!("{source} holds no certificate"), help));
    }
    Ok(authorities)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(authorities) = &self.authorities {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, authorities, chain, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
