//! The bytes of a stored item. A large item is cut into pieces, so that no call carries all of it.

use serde_json::value::RawValue;

use super::random_word;
use crate::error::Result;
use crate::feeds::model::{Attributes, Item, ItemDetails, ItemText};
use crate::redis::bytes::{Packer, Unpacker};
use crate::redis::{RESERVED_BYTE, reply};

/// A longer value is stored in pieces.
const LONGEST_VALUE: usize = 256 << 10;
const PIECE_BYTES: usize = 128 << 10;
/// In place of the category's length, this says that the value points to pieces.
const IN_PIECES: u16 = 0x8000;
/// With the category's length, this says that details follow the category.
const HAS_DETAILS: u16 = 0x4000;
/// With that, this says that a text follows the details.
const HAS_TEXT: u16 = 0x2000;
/// The bits of the category's length that a whole item of this release never has.
const UNKNOWN_FLAGS: u16 = 0x9000;

/// An item, ready to be stored.
pub(super) struct Packed {
    /// The field and its value.
    pub pair: [Vec<u8>; 2],
    /// The token of a large item, and the bytes that its pieces are to hold.
    large: Option<(String, Vec<u8>)>,
}

/// One piece of a large item.
pub(super) struct Piece<'a> {
    pub token: &'a str,
    pub number: usize,
    pub bytes: &'a [u8],
}

/// What the value of an item's field turned out to be.
pub(super) enum Unpacked {
    Whole(Item),
    /// The fields that hold its pieces, in order.
    InPieces(Vec<Vec<u8>>),
}

fn texts(item: &Item) -> (&str, &str) {
    let data = item.data.as_deref().map_or("", RawValue::get);
    (item.category.as_deref().unwrap_or_default(), data)
}

/// What an item adds to the size of its catalog.
pub(super) fn stored_bytes(item: &Item) -> usize {
    let (category, data) = texts(item);
    let details = details_of(item).map_or(0, |details| {
        let categories: usize = details.categories.iter().map(|name| 2 + name.len()).sum();
        let text = details
            .text
            .as_ref()
            .map_or(0, |text| 2 + text.as_str().len());
        24 + categories + attributes_json(details).len() + text
    });
    item.id.len() + 10 + category.len() + details + data.len()
}

fn details_of(item: &Item) -> Option<&ItemDetails> {
    Some(item.details()).filter(|details| !details.is_empty())
}

fn attributes_json(details: &ItemDetails) -> &str {
    let attributes = details.attributes.as_ref();
    attributes.map_or("", |attributes| attributes.json().get())
}

fn pack_details(packed: &mut Packer, details: &ItemDetails) {
    packed.float(details.published.unwrap_or(f64::NAN));
    packed.float(details.expires.unwrap_or(f64::NAN));
    packed.list(&details.categories, |packed, name| {
        packed.text(name);
    });
    packed.long_bytes(attributes_json(details).as_bytes());
    if let Some(text) = &details.text {
        packed.text(text.as_str());
    }
}

fn unpack_details(rest: &mut Unpacker, has_text: bool) -> Option<Box<ItemDetails>> {
    let given = |time: f64| (!time.is_nan()).then_some(time);
    Some(Box::new(ItemDetails {
        published: given(rest.float()?),
        expires: given(rest.float()?),
        categories: rest.list(Unpacker::text)?,
        attributes: match rest.long_bytes()? {
            [] => None,
            json => Some(Attributes::parse(json).ok()?),
        },
        text: if has_text {
            Some(ItemText::new(rest.str()?))
        } else {
            None
        },
    }))
}

pub(super) fn is_large(item: &Item) -> bool {
    stored_bytes(item) - item.id.len() > LONGEST_VALUE
}

impl Packed {
    /// The value is the score, the category's length, the category, any details, then `data`.
    pub(super) fn new(item: &Item) -> Self {
        let (category, data) = texts(item);
        let details = details_of(item);
        let flag = details.map_or(0, |details| {
            HAS_DETAILS | (HAS_TEXT * u16::from(details.text.is_some()))
        });
        let mut value = Packer(Vec::with_capacity(stored_bytes(item) - item.id.len()));
        value.float(item.score);
        value.bytes((category.len() as u16 | flag).to_le_bytes());
        value.bytes(category);
        if let Some(details) = details {
            pack_details(&mut value, details);
        }
        value.bytes(data);

        let id = item.id.as_bytes().to_vec();
        if !is_large(item) {
            return Self {
                pair: [id, value.0],
                large: None,
            };
        }
        let token = random_word();
        let mut pointer = Packer::default();
        pointer.float(item.score).bytes(IN_PIECES.to_le_bytes());
        pointer.bytes(&token).count(value.0.len());
        pointer.count(value.0.len().div_ceil(PIECE_BYTES));
        Self {
            pair: [id, pointer.0],
            large: Some((token, value.0)),
        }
    }

    pub(super) fn piece(&self, number: usize) -> Option<Piece<'_>> {
        let (token, value) = self.large.as_ref()?;
        let bytes = value.chunks(PIECE_BYTES).nth(number)?;
        Some(Piece {
            token,
            number,
            bytes,
        })
    }

    /// Every field that holds a part of the item, with its value.
    pub(super) fn into_pairs(self) -> impl Iterator<Item = [Vec<u8>; 2]> {
        let mut packed = Some(self);
        let mut numbers = 0..;
        std::iter::from_fn(move || match packed.as_ref()?.piece(numbers.next()?) {
            Some(piece) => Some([
                piece_field(piece.token.as_bytes(), piece.number),
                piece.bytes.to_vec(),
            ]),
            None => Some(packed.take()?.pair),
        })
    }
}

fn piece_field(token: &[u8], number: usize) -> Vec<u8> {
    [&[RESERVED_BYTE, b'p'], token, number.to_string().as_bytes()].concat()
}

/// `catalog` is the name to give in an error.
pub(super) fn unpack(catalog: &str, id: &[u8], value: &[u8]) -> Result<Unpacked> {
    let foreign = || reply::refusal(b"foreign", catalog);
    let mut rest = Unpacker(value);
    let score = rest.float().ok_or_else(foreign)?;
    let unpacked = match u16::from_le_bytes(rest.take().ok_or_else(foreign)?) {
        IN_PIECES => piece_fields(rest).map(Unpacked::InPieces),
        length if length & UNKNOWN_FLAGS != 0 => return Err(reply::refusal(b"newer", catalog)),
        length => whole(id, score, length, rest).map(Unpacked::Whole),
    };
    unpacked.ok_or_else(foreign)
}

fn piece_fields(mut pointer: Unpacker) -> Option<Vec<Vec<u8>>> {
    let token = pointer.take::<16>()?;
    let _bytes = pointer.count()?;
    let count = u16::try_from(pointer.count()?).ok()?;
    let fields = (0..count).map(|number| piece_field(&token, number.into()));
    pointer.0.is_empty().then(|| fields.collect())
}

fn whole(id: &[u8], score: f64, length: u16, mut rest: Unpacker) -> Option<Item> {
    let category = rest
        .0
        .split_off(..usize::from(length & !(HAS_DETAILS | HAS_TEXT)))?;
    let mut item = Item::new(str::from_utf8(id).ok()?).score(score);
    if !category.is_empty() {
        item.category = Some(str::from_utf8(category).ok()?.to_owned());
    }
    if length & HAS_DETAILS != 0 {
        item.details = Some(unpack_details(&mut rest, length & HAS_TEXT != 0)?);
    }
    if !rest.0.is_empty() {
        item.data = Some(serde_json::from_slice(rest.0).ok()?);
    }
    item.check().is_ok().then_some(item)
}
