//! Signs records with a shared key, for accounts that others can also post as.

use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::Sha256;

use super::codec;
use crate::text::sorted_json;

const FIELD: &str = "signature";

#[derive(Clone)]
pub struct Signer {
    key: SecretString,
    /// Names the thread, so that a record cannot be copied to another.
    scope: String,
}

impl Signer {
    pub fn new(key: &str, repo_id: &str, number: u32) -> Self {
        Self {
            key: key.trim().into(),
            scope: format!("{repo_id}#{number}\n"),
        }
    }

    fn mac(&self, meta: &Value) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(self.key.expose_secret().as_bytes())
            .expect("HMAC takes a key of any length");
        let mac = Mac::chain_update(mac, &self.scope);
        Mac::chain_update(mac, sorted_json(meta).to_string())
    }

    /// Signs the whole metadata, and puts the signature into its `ext`.
    pub(super) fn sign(&self, meta: &mut Value) {
        meta["ext"][FIELD] = codec::to_base64(&self.mac(meta).finalize().into_bytes()).into();
    }

    /// Whether the metadata has a signature, by whatever key.
    pub(super) fn has_signed(meta: &Value) -> bool {
        meta["ext"][FIELD].is_string()
    }

    pub(super) fn verify(&self, meta: &Value) -> bool {
        let mut unsigned = meta.clone();
        let signature = unsigned
            .get_mut("ext")
            .and_then(Value::as_object_mut)
            .and_then(|ext| ext.remove(FIELD));
        let signature =
            signature.and_then(|signature| codec::from_base64(signature.as_str()?).ok());
        signature.is_some_and(|signature| self.mac(&unsigned).verify_slice(&signature).is_ok())
    }
}
