//! The address at which people reach the server.

use url::Url;

use super::Settings;

const LONGEST_BYTES: usize = 256;
pub(super) const UNUSABLE: &str = "--public-url takes an http:// or https:// URL of up to 256 bytes \
    with no user, query or fragment, such as https://counts.example.com";

impl Settings {
    /// A variable that is set to nothing, as container tools do, means none.
    pub(super) fn has_unusable_public_url(&self) -> bool {
        self.public_url
            .as_ref()
            .is_some_and(|text| !text.is_empty())
            && self.parsed_public_url().is_none()
    }

    fn parsed_public_url(&self) -> Option<Url> {
        let url = Url::parse(self.public_url.as_ref()?).ok()?;
        // These would also end a link in a chat message early.
        let is_plain = !url.as_str().contains(['@', '?', '#', '|', '<', '>']);
        let is_http = matches!(url.scheme(), "http" | "https");
        (is_http && is_plain && url.as_str().len() <= LONGEST_BYTES).then_some(url)
    }

    /// With no slash at its end.
    pub(crate) fn public_url(&self) -> Option<String> {
        Some(
            self.parsed_public_url()?
                .as_str()
                .trim_end_matches('/')
                .to_owned(),
        )
    }

    /// The server answers to this name, or the links in its alerts would get a 403.
    pub(super) fn public_host(&self) -> Option<String> {
        self.parsed_public_url()?.host_str().map(str::to_owned)
    }
}
