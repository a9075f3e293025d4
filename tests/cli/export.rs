//! The files that `export` writes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::command::{Ran, Shell, counts_of};
use crate::serve;
use crate::support::forgettable;

fn mode(shell: &Shell, name: &str) -> u32 {
    shell.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_file_that_the_shell_opened_is_made_private() {
    let (server, shell) = serve();
    let file = File::create(shell.path("backup")).unwrap();
    file.set_permissions(Permissions::from_mode(0o644)).unwrap();
    let mut command = forgettable();
    command.args(["export", "--url", &server.url]).stdout(file);
    Ran::from(command.output().unwrap()).ok();
    assert_eq!(mode(&shell, "backup"), 0o600);
}

#[test]
fn an_output_file_is_private_and_is_replaced_only_by_a_whole_export() {
    let (_server, shell) = serve();
    shell.run("incr d a").ok();
    for (name, first_byte) in [("backup.jsonl", b'{'), ("backup.gz", 0x1f)] {
        shell.run(&format!("export -o {name}")).ok();
        let backup = fs::read(shell.path(name)).unwrap();
        assert_eq!((backup[0], mode(&shell, name)), (first_byte, 0o600));
        let failing = format!("export -o {name} --url http://");
        shell.run(&failing).says(1, &[]);
        assert_eq!(fs::read(shell.path(name)).unwrap(), backup);

        shell.run("delete d").ok();
        shell.run(&format!("import {name}")).ok();
        assert_eq!(shell.counts("d"), counts_of([("a", 1)]));
    }
    assert_eq!(fs::read_dir(shell.path("")).unwrap().count(), 2);
    shell.run("export -o .").says(1, &["not a regular file"]);
}
