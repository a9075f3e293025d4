//! `catalog load` of an input that has lost its end.

use std::io::Read;

use crate::command::{Ran, Shell};
use crate::serve;

const LOAD: &str = "catalog load c f --id-column id --score-column views";

fn load(shell: &Shell, content: impl AsRef<[u8]>) -> Ran {
    shell.write("f", content);
    shell.run(LOAD)
}

fn size(shell: &Shell) -> u64 {
    shell.json("catalog show c")["items"].as_u64().unwrap()
}

fn table(rows: usize) -> String {
    let rows: String = (0..rows).map(|id| format!("v{id},Né,125\n")).collect();
    format!("id,title,views\n{rows}")
}

#[test]
fn a_file_that_is_cut_anywhere_within_a_row_changes_nothing() {
    let (_server, shell) = serve();
    let csv = table(4);
    let quoted = "id,views,title\nv0,1,x\nv1,1,x\nv2,1,x\nv3,1,\"a\nb\"\n";
    let object = |id| format!(r#"{{"id":"v{id}","views":1}}"#);
    let objects: Vec<_> = (0..4).map(object).collect();
    let lines = objects.join("\n") + "\n";
    let array = format!("[{}]", objects.join(",\n"));
    for whole in [&csv, quoted, &lines, &array] {
        // The cuts are in the fourth row, and the stored catalog has five items.
        shell.write("more", "id,views\nv4,1\n");
        shell.write("f", whole);
        shell.run(&format!("{LOAD} more")).ok();
        let last_row = whole.rfind("v3").unwrap();
        for end in last_row + 1..whole.trim_end().len() {
            let ran = load(&shell, &whole.as_bytes()[..end]);
            ran.says(1, &["cut short", "nothing was changed"]);
        }
        assert_eq!(size(&shell), 5);
    }
}

#[test]
fn a_cut_fails_a_first_load_too_in_any_file_and_with_a_line_end_added() {
    let (_server, shell) = serve();
    let mut packed = Vec::new();
    let text = table(1_000);
    let mut gzip = flate2::read::GzEncoder::new(text.as_bytes(), flate2::Compression::fast());
    gzip.read_to_end(&mut packed).unwrap();
    shell.write("whole", table(1));
    for cut in [
        &packed[..packed.len() * 3 / 4],
        b"id,title,views\na,x,1\nb,x\n",
        b"id,title,views\na,x,1\nb,x,",
        b"id\tviews\ttitle\na\t1\tx\nb\t1\t\"x",
        b"{\"id\":1,\"views\":1}\n{\"id\":2,\n",
        b"{\"id\":1,\"views\":1}{\"id\":2,",
        b"[{\"id\":1,\"views\":1},\n",
        b"#Fields: id views title\na 1 x\nb 1",
    ] {
        shell.write("f", cut);
        let ran = shell.run(&format!("{LOAD} whole --allow-shrink"));
        ran.says(1, &["cut short"]);
    }
    assert_eq!(shell.run("catalog list").ok(), "");
}

#[test]
fn a_whole_file_loads_with_no_last_line_end_a_footer_or_a_bad_row() {
    let (_server, shell) = serve();
    let rows = table(3);
    for whole in [
        rows.trim_end().to_owned(),
        rows.trim_end().replace("125", "130"),
        format!("{rows}(3 rows)\n"),
        format!("{rows}\nExported on,Monday"),
        format!("{rows}Total,,375"),
        format!("{rows}v9,x,many\n"),
        rows.replace("v1,", "v9,short\nv1,"),
    ] {
        load(&shell, table(4)).ok();
        load(&shell, &whole).ok();
        assert_eq!(size(&shell), 3, "{whole}");
    }
}

#[test]
fn losing_over_half_the_items_takes_a_flag() {
    let (_server, shell) = serve();
    load(&shell, table(1_000)).ok();
    load(&shell, table(499)).says(1, &["from 1000 items to 499", "--allow-shrink"]);
    shell.run(&format!("{LOAD} --allow-empty")).says(1, &[]);
    assert_eq!(size(&shell), 1_000);
    load(&shell, table(500)).ok();
    shell.write("f", table(1));
    shell.run(&format!("{LOAD} --allow-shrink")).ok();
    assert_eq!(size(&shell), 1);
}
