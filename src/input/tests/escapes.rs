use super::*;

/// One synthetic table, as MySQL 9.6 exports it: by `INTO OUTFILE` with `OPTIONALLY ENCLOSED BY`,
/// with no quotes, and with all quotes and CRLF; and by `mysqldump --tab`. Only the header is added.
const EXPORTS: [&str; 4] = [
    "n,id\n1,\"say \\\"hi\\\", ok\"\n2,\\N\n3,\"two\\\nlines\"\n4,\"a\tb\"\n5,\"C:\\\\new\\\\\"\n6,\"\\\\N\"\n7,\"cr\rhere\"\n8,\"nul\\0x\"\n",
    "n,id\n1,say \"hi\"\\, ok\n2,\\N\n3,two\\\nlines\n4,a\tb\n5,C:\\\\new\\\\\n6,\\\\N\n7,cr\rhere\n8,nul\\0x\n",
    "n,id\r\n\"1\",\"say \\\"hi\\\", ok\"\r\n\"2\",\\N\r\n\"3\",\"two\nlines\"\r\n\"4\",\"a\tb\"\r\n\"5\",\"C:\\\\new\\\\\"\r\n\"6\",\"\\\\N\"\r\n\"7\",\"cr\\\rhere\"\r\n\"8\",\"nul\\0x\"\r\n",
    "n\tid\n1\tsay \"hi\", ok\n2\t\\N\n3\ttwo\\\nlines\n4\ta\\\tb\n5\tC:\\\\new\\\\\n6\t\\\\N\n7\tcr\rhere\n8\tnul\\0x\n",
];

#[test]
fn a_databases_export_reads_back_as_its_table() {
    let values = [
        "say \"hi\", ok",
        "",
        "two\nlines",
        "a\tb",
        "C:\\new\\",
        "\\N",
        "cr\rhere",
        "nul\0x",
    ];
    for export in EXPORTS {
        let outcome = read(export, "--escapes on");
        assert_eq!(outcome.ids, values, "{export:?}");
        assert_eq!(outcome.lines, [2, 3, 4, 6, 7, 8, 9, 10]);
        assert_eq!(outcome.json[1], r#"{"n":"2","id":null}"#);
        let pipe = ByteByByte(Cursor::new(export.into()));
        assert_eq!(read_stream(pipe, &input("--escapes on")), outcome);
    }
    assert_eq!(
        read("n\tid\n1\ta\\tb\\r\\n\n", "--escapes on").ids,
        ["a\tb\r\n"]
    );
}

#[test]
fn quotes_between_escaped_tabs_are_text_unless_the_header_has_them() {
    assert_eq!(
        read("n\tid\n1\t\"Heroes\"\n", "--escapes on").ids,
        ["\"Heroes\""]
    );
    assert_eq!(
        read("\"n\"\tid\n1\t\"Heroes\"\n", "--escapes on").ids,
        ["Heroes"]
    );
    assert_eq!(
        read("n\tid\n1\t\"Heroes\"\n", "--escapes on --quotes on").ids,
        ["Heroes"]
    );
}

#[test]
fn without_the_flag_each_sign_of_escapes_names_it() {
    for text in [
        "id,n\n\"say \\\"hi\\\", ok\",1\n",
        "id\tn\n\"say \\\"hi\\\"\"\t1\n",
        "id,n\na\\,b,1\n",
        "id,n\ntwo\\\n",
        "id,n\n\\N,1\n",
    ] {
        read(text, "").assert_malformed(&[(2, "--escapes on")]);
    }
}

#[test]
fn backslashes_are_otherwise_text() {
    assert_eq!(read("id,n\n\\N,1\n", "--escapes off").ids, ["\\N"]);
    assert_eq!(
        read("id,n\n\"\\N\",\\N\n\"C:\\\",1\nC:\\new\\,1\n", "").ids,
        ["\\N", "C:\\", "C:\\new\\"]
    );
}
