use sha2::{Digest, Sha256};

/// What every pseudonym is drawn from.
#[derive(Clone, Copy)]
pub struct Key([u8; 32]);

impl Key {
    pub fn random() -> anyhow::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| anyhow::anyhow!("the system gives no random numbers: {error}"))?;
        Ok(Self(key))
    }

    pub fn of(phrase: &str) -> Self {
        Self(Sha256::digest(phrase).into())
    }

    /// Bits that only the key's holder can tell from random. They are half a hash, which cannot be extended.
    pub fn draw(&self, purpose: &str, input: &[u8]) -> u128 {
        let hash = Sha256::new()
            .chain_update(self.0)
            .chain_update(purpose)
            .chain_update([0])
            .chain_update(input)
            .finalize();
        hash[..16].iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte))
    }
}
