//! Seeded mutation fuzzing. `FORGETTABLE_FUZZ_ROUNDS` makes it run for longer.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const TOKENS: [&[u8]; 32] = [
    b"\"",
    b"\"\"",
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\r\n",
    b" ",
    b"\\",
    b"{",
    b"}",
    b"[",
    b"]",
    b":",
    b"-",
    b"+",
    b".",
    b"/",
    b"0",
    b"999999999999",
    b"e999",
    b"\0",
    b"\xff",
    b"\xc3",
    b"\xc3\xa9",
    b"\xef\xbb\xbf",
    b"sep=",
    b"id",
    b"null",
    b" PM",
    b"\xe2\x80\xaf",
];

fn rounds() -> u64 {
    std::env::var("FORGETTABLE_FUZZ_ROUNDS").map_or(3_000, |rounds| rounds.parse().unwrap())
}

fn mutate(original: &[u8], rng: &mut Xoshiro256PlusPlus) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.random_range(1..=4) {
        let start = rng.random_range(0..=bytes.len());
        let end = rng.random_range(start..=bytes.len().min(start + 8));
        match rng.random_range(0..6) {
            0 => drop(bytes.drain(start..end)),
            1 => bytes.truncate(end),
            2 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            3 => drop(bytes.splice(start..end, [rng.random()])),
            _ => drop(bytes.splice(start..start, TOKENS.choose(rng).unwrap().to_vec())),
        }
    }
    bytes
}

#[test]
fn no_damage_panics_or_gives_bad_json_or_depends_on_how_bytes_arrive() {
    let corpus = formats::spellings_of_the_clean_file();
    let inputs = [
        "",
        "--number-column view_count",
        "--delimiter tab",
        "--encoding utf-16le",
    ]
    .map(input);
    for seed in 0..rounds() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let bytes = mutate(corpus.choose(&mut rng).unwrap(), &mut rng);
        let input = inputs.choose(&mut rng).unwrap();
        let outcome = read_stream(Cursor::new(bytes.clone()), input);
        let shown = bytes.escape_ascii();
        for json in &outcome.json {
            assert!(
                serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok(),
                "{shown}"
            );
            assert!(!json.contains(['\n', '\r']), "{shown}");
        }
        assert!(outcome.lines.is_sorted(), "{shown}");
        assert!(outcome.numbers.iter().all(|n| n.is_finite()), "{shown}");
        // A file of another kind is known by the bytes in view, so only text must agree.
        if str::from_utf8(&bytes).is_ok() {
            assert_eq!(
                read_stream(ByteByByte(Cursor::new(bytes.clone())), input),
                outcome,
                "{shown}"
            );
        }
    }
}

#[test]
fn no_damaged_log_panics_or_gives_bad_json_or_costs_the_next_line() {
    let cases = [
        (
            logs::LINE,
            "--format combined --id-column vhost --time-column time",
        ),
        (logs::IIS, "--id-column cs(User-Agent) --time-column time"),
    ];
    for (log, flags) in cases {
        let input = input(flags);
        for seed in 0..rounds() {
            let damaged = mutate(log.as_bytes(), &mut Xoshiro256PlusPlus::seed_from_u64(seed));
            let bytes = [log.as_bytes(), &damaged, b"\n", log.as_bytes()].concat();
            let outcome = read_stream(Cursor::new(bytes), &input);
            let shown = damaged.escape_ascii();
            for json in &outcome.json {
                assert!(
                    serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok(),
                    "{shown}"
                );
            }
            // A doubt about the encoding or a time stops the run, and names the flag.
            if !outcome.error.contains("give ") {
                assert!(outcome.json.len() >= 2, "{shown}");
                assert_eq!(outcome.json.first(), outcome.json.last(), "{shown}");
            }
        }
    }
}

#[test]
fn any_table_reads_back_as_it_was_written() {
    let pieces = [
        "a", "é", "東", " ", ",", ";", "\t", "\"", "\n", "\r", "\\", "{", "0",
    ];
    let input = input("");
    for seed in 0..rounds() / 4 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let delimiter = *[",", ";", "\t"].choose(&mut rng).unwrap();
        let line_end = *["\n", "\r\n", "\r"].choose(&mut rng).unwrap();
        let mut text = format!("n{delimiter}id{line_end}");
        let mut ids = Vec::new();
        for _ in 0..rng.random_range(1..6) {
            let length = rng.random_range(0..6);
            let id: String = (0..length)
                .map(|_| *pieces.choose(&mut rng).unwrap())
                .collect();
            let needs_quotes = id.contains(['"', '\n', '\r']) || id.contains(delimiter);
            let field = if needs_quotes || rng.random() {
                format!("\"{}\"", id.replace('"', "\"\""))
            } else {
                id.clone()
            };
            text += &format!("1{delimiter}{field}{line_end}");
            ids.push(id);
        }
        let mut outcome = read_stream(Cursor::new(text.clone()), &input);
        // Such a value makes its lines look like the rows of a file that never quotes.
        let hides_rows = |id: &String| id.contains('\t') && id.contains(['\n', '\r']);
        if delimiter == "\t" && ids.iter().any(hides_rows) && outcome.error.contains("--quotes") {
            outcome = read(&text, "--quotes on");
        }
        assert_eq!(outcome.ids, ids, "{text:?}");
    }
}

#[test]
fn no_damaged_time_or_number_panics_or_is_not_finite() {
    let numbers = ["1,234.5", "1.234.567,8", "−1 234", "1e308", "44390.5"];
    let corpus = [&values::SPELLINGS_OF_THE_EVENING[..], &numbers].concat();
    let flags = ["", "--time-unit excel", "--time-zone +14:00"];
    let inputs = flags.map(|flags| input(&format!("--time-column t {flags}")));
    for seed in 0..rounds() * 4 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let bytes = mutate(corpus.choose(&mut rng).unwrap().as_bytes(), &mut rng);
        let text = String::from_utf8_lossy(&bytes);
        let time = time::parse(&text, &inputs.choose(&mut rng).unwrap().times, None);
        let mut readings = time
            .candidates
            .0
            .into_iter()
            .chain(number::candidates(&text).0);
        assert!(
            readings.all(|value| value.is_none_or(f64::is_finite)),
            "{text:?}"
        );
    }
}
