//! Reading and writing the packed values that hold numbers and texts. Numbers are little-endian.

/// What is left of a value. Each method returns `None` if the value ends too soon or is not UTF-8.
pub(crate) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    pub(crate) fn take<const BYTES: usize>(&mut self) -> Option<[u8; BYTES]> {
        self.0.split_off(..BYTES)?.try_into().ok()
    }

    pub(crate) fn float(&mut self) -> Option<f64> {
        self.take().map(f64::from_le_bytes)
    }

    pub(crate) fn count(&mut self) -> Option<usize> {
        self.take().map(|bytes| u32::from_le_bytes(bytes) as usize)
    }

    /// Bytes with a `u32` length prefix.
    pub(crate) fn long_bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.0.split_off(..length)
    }

    /// A text with a `u16` length prefix.
    pub(crate) fn str(&mut self) -> Option<&'a str> {
        let length = usize::from(u16::from_le_bytes(self.take()?));
        str::from_utf8(self.0.split_off(..length)?).ok()
    }

    pub(crate) fn text(&mut self) -> Option<String> {
        self.str().map(str::to_owned)
    }

    /// Entries with a `u32` count prefix.
    pub(crate) fn list<T>(&mut self, entry: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| entry(self)).collect()
    }

    /// Entries up to the end of the value.
    pub(crate) fn rest<T>(&mut self, entry: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| entry(self))).collect()
    }
}

/// Writes what [`Unpacker`] reads. The lengths must have been checked.
#[derive(Default)]
pub(crate) struct Packer(pub Vec<u8>);

impl Packer {
    pub(crate) fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub(crate) fn float(&mut self, number: f64) -> &mut Self {
        self.bytes(number.to_le_bytes())
    }

    pub(crate) fn count(&mut self, count: usize) -> &mut Self {
        self.bytes((count as u32).to_le_bytes())
    }

    pub(crate) fn long_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).bytes(bytes)
    }

    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        self.bytes((text.len() as u16).to_le_bytes()).bytes(text)
    }

    pub(crate) fn list<T>(&mut self, entries: &[T], entry: impl Fn(&mut Self, &T)) -> &mut Self {
        self.count(entries.len());
        entries.iter().for_each(|each| entry(self, each));
        self
    }
}
