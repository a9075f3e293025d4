//! The bytes of a stored item. A large item is cut into pieces, so that no call carries all of it.

use serde_json::value::RawValue;

use super::random_word;
use crate::error::Result;
use crate::feeds::model::{Attributes, Item, ItemDetails};
use crate::redis::bytes::{Packer, Unpacker};
use crate::redis::{RESERVED_BYTE, reply};

/// A longer value is stored in pieces.
const LONGEST_VALUE: usize = 256 << 10;
const PIECE_BYTES: usize = 128 << 10;
/// In the place of the category's length, this says that the value points to pieces.
const IN_PIECES: u16 = 0x8000;
/// With the category's length, this says that details follow the category.
const HAS_DETAILS: u16 = 0x4000;
/// The bits of the category's length that a whole item of this release never has.
const UNKNOWN_FLAGS: u16 = 0xB000;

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
        24 + categories + attributes_json(details).len()
    });
    item.id.len() + 10 + category.len() + details + data.len()
}

fn details_of(item: &Item) -> Option<&ItemDetails> {
    Some(item.details()).filter(|details| !details.is_empty())
}

fn attributes_json(details: &ItemDetails) -> &str {
    (details.attributes.as_ref()).map_or("", |attributes| attributes.json().get())
}

fn pack_details(details: &ItemDetails) -> Vec<u8> {
    let mut packed = Packer::default();
    (packed.float(details.published.unwrap_or(f64::NAN)))
        .float(details.expires.unwrap_or(f64::NAN))
        .list(&details.categories, |packed, name| _ = packed.text(name))
        .long_bytes(attributes_json(details).as_bytes());
    packed.0
}

fn unpack_details(rest: &mut Unpacker) -> Option<Box<ItemDetails>> {
    let given = |time: f64| (!time.is_nan()).then_some(time);
    Some(Box::new(ItemDetails {
        published: given(rest.float()?),
        expires: given(rest.float()?),
        categories: rest.list(Unpacker::text)?,
        attributes: match rest.long_bytes()? {
            [] => None,
            json => Some(Attributes::parse(json).ok()?),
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
        let (id, score) = (item.id.as_bytes().to_vec(), item.score.to_le_bytes());
        let details = details_of(item).map_or_else(Vec::new, pack_details);
        let flag = if details.is_empty() { 0 } else { HAS_DETAILS };
        let length = (category.len() as u16 | flag).to_le_bytes();
        let value = [
            &score,
            &length[..],
            category.as_bytes(),
            &details,
            data.as_bytes(),
        ]
        .concat();
        if !is_large(item) {
            let (pair, large) = ([id, value], None);
            return Self { pair, large };
        }
        let (token, flag) = (random_word(), IN_PIECES.to_le_bytes());
        let sizes = [value.len(), value.len().div_ceil(PIECE_BYTES)];
        let [bytes, count] = sizes.map(|size| (size as u32).to_le_bytes());
        let pointer = [&score, &flag[..], token.as_bytes(), &bytes, &count].concat();
        Self {
            pair: [id, pointer],
            large: Some((token, value)),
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
        let (mut packed, mut numbers) = (Some(self), 0..);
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
    let (score, rest) = value.split_first_chunk().ok_or_else(foreign)?;
    let (length, rest) = rest.split_first_chunk().ok_or_else(foreign)?;
    let unpacked = match u16::from_le_bytes(*length) {
        IN_PIECES => piece_fields(rest).map(Unpacked::InPieces),
        length if length & UNKNOWN_FLAGS != 0 => return Err(reply::refusal(b"newer", catalog)),
        length => whole(id, f64::from_le_bytes(*score), length, rest).map(Unpacked::Whole),
    };
    unpacked.ok_or_else(foreign)
}

fn piece_fields(pointer: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (token, sizes) = pointer.split_first_chunk::<16>()?;
    let count = u32::from_le_bytes(sizes.get(4..)?.try_into().ok()?);
    let numbers = 0..usize::from(u16::try_from(count).ok()?);
    Some(numbers.map(|number| piece_field(token, number)).collect())
}

fn whole(id: &[u8], score: f64, length: u16, texts: &[u8]) -> Option<Item> {
    let (category, rest) = texts.split_at_checked((length & !HAS_DETAILS).into())?;
    let mut rest = Unpacker(rest);
    let item = Item {
        details: match length & HAS_DETAILS {
            0 => None,
            _ => Some(unpack_details(&mut rest)?),
        },
        id: str::from_utf8(id).ok()?.to_owned(),
        category: Some(str::from_utf8(category).ok()?.to_owned()).filter(|c| !c.is_empty()),
        score,
        data: match rest.0 {
            [] => None,
            json => Some(serde_json::from_slice(json).ok()?),
        },
    };
    item.check().is_ok().then_some(item)
}
