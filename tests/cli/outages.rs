//! The commands, behind a peer that stalls, loses answers or says to wait.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use crate::command::{Shell, counts_of};
use crate::feedback::load;
use crate::proxy::{Fault, Proxy, read_request};
use crate::serve;

const HASTY: &str = "--timeout 0.1s --retry-for 0s";
const LOAD: &str = "catalog load c items.csv --id-column id --allow-shrink";

/// A shell whose peer gives each connection to `act`, and then holds it open in silence.
fn before_peer(act: impl Fn(&mut TcpStream) + Send + 'static) -> Shell {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let shell = Shell::at(&listener.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        let mut held = Vec::new();
        for mut client in listener.incoming().map_while(Result::ok) {
            act(&mut client);
            held.push(client);
        }
    });
    shell.write("items.csv", "id\na\n");
    shell
}

#[test]
fn a_swallowed_answer_is_sent_again_under_its_key_with_no_flags() {
    let (server, shell) = serve();
    load(&shell);
    std::thread::scope(|scope| {
        for line in [
            "ingest - --count d={item}",
            "feedback c - --item-column item",
        ] {
            let proxy = Proxy::start(&server.url, &[Fault::Swallow, Fault::None]);
            scope.spawn(move || {
                let ran = Shell::at(&proxy.url).pipe("item\na\n", line);
                ran.says(0, &["trying again", "timed out"]);
                let posts = proxy.posts();
                assert!(posts.len() > 1 && posts.iter().all(|post| *post == posts[0]));
            });
        }
    });
    assert_eq!(shell.counts("d"), counts_of([("a", 1)]));
    let item = server.get("/v1/catalogs/c/items/a").ok();
    assert_eq!(item["learned"]["clicks"].as_f64().unwrap().round(), 1.0);
}

#[test]
fn ingest_asks_for_the_time_again_if_that_answer_is_lost() {
    let (server, shell) = serve();
    let proxy = Proxy::for_all_methods(&server.url, &[Fault::DropAnswer, Fault::None]);
    let ran = Shell::at(&proxy.url).pipe("c\na\n", "ingest - --count d={c}");
    ran.says(0, &["trying again"]);
    assert_eq!(shell.counts("d"), counts_of([("a", 1)]));
}

#[test]
fn no_command_waits_for_ever_for_an_answer_or_the_rest_of_one() {
    for answer in [
        "",
        "HTTP/1.1 200 OK\r\ncontent-",
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"a",
    ] {
        let shell = before_peer(move |client| {
            read_request(&*client);
            // On a busy machine the command may have given up already.
            let _ = client.write_all(answer.as_bytes());
        });
        for line in ["ingest items.csv --count d={id}", "export", "show d", LOAD] {
            shell.run(&format!("{line} {HASTY}")).says(1, &["time"]);
        }
    }
}

/// More than the buffers of a loopback connection hold.
fn large_catalog() -> String {
    let title = "x".repeat(30_000);
    let rows: String = (0..400).map(|id| format!("{id},{title}\n")).collect();
    format!("id,title\n{rows}")
}

#[test]
fn a_peer_that_takes_no_body_ends_an_upload() {
    let shell = before_peer(|client| drop(client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")));
    shell.write("items.csv", large_catalog());
    shell
        .run(&format!("{LOAD} {HASTY}"))
        .says(1, &["timed out"]);
}

#[test]
fn a_transfer_that_keeps_moving_may_take_many_timeouts() {
    // Each transfer has 250 pauses, and so takes 5 s: more than the four timeouts that it may be silent for.
    let pause = || std::thread::sleep(Duration::from_millis(20));
    let export = before_peer(move |client| {
        read_request(&*client);
        let first = "{\"format\":\"forgettable-export\",\"version\":1}\n";
        let body = format!("{first}{:<250}\n", "{\"end\":0}");
        let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len());
        client.write_all(head.as_bytes()).unwrap();
        for byte in body.bytes() {
            client.write_all(&[byte]).unwrap();
            pause();
        }
    });
    let upload = before_peer(move |client| {
        client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").unwrap();
        for _ in 0..250 {
            client.read_exact(&mut [0; 48_000]).unwrap();
            pause();
        }
        let answer = "HTTP/1.1 200 OK\r\ncontent-length: 13\r\n\r\n{\"items\":400}";
        client.write_all(answer.as_bytes()).unwrap();
    });
    upload.write("items.csv", large_catalog());
    std::thread::scope(|scope| {
        scope.spawn(|| export.run("export --timeout 1s").says(0, &["0 names"]).code);
        upload.run(&format!("{LOAD} --timeout 1.2s")).ok();
    });
}

#[test]
fn a_429_is_waited_out_for_as_long_as_it_asks() {
    let (server, shell) = serve();
    shell.run("incr d a").ok();
    let proxy = Proxy::for_all_methods(&server.url, &[Fault::Status(429, 1), Fault::None]);
    let began = Instant::now();
    Shell::at(&proxy.url).run("delete d").says(0, &["429"]);
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert_eq!(shell.run("list").ok(), "");

    let proxy = Proxy::for_all_methods(&server.url, &[Fault::Status(429, 3_600)]);
    let ran = Shell::at(&proxy.url).run("list");
    ran.says(1, &["asks to wait 3600s"]);
    assert_eq!(proxy.posts().len(), 1);
}

#[test]
fn a_gateways_error_is_waited_out_only_where_a_second_request_does_no_harm() {
    let (server, shell) = serve();
    load(&shell);
    let export = shell.run("export").stdout;
    let faults = &[
        Fault::Status(502, 0),
        Fault::Status(503, 0),
        Fault::Status(504, 0),
        Fault::None,
    ];
    for (line, input, code) in [
        ("catalog show c", "", 0),
        ("catalog load new - --id-column id", "id\na\n", 0),
        ("import -", &export, 0),
        ("feed c --viewer ann", "", 1),
        ("incr d a", "", 1),
        ("catalog delete c", "", 1),
    ] {
        let proxy = Proxy::for_all_methods(&server.url, faults);
        let ran = Shell::at(&proxy.url).pipe(input, line);
        ran.says(code, &["502"]);
        assert_eq!(proxy.posts().len() == 1, code == 1, "{line}");
    }
    let proxy = Proxy::start(&server.url, &[Fault::Refuse("unavailable"), Fault::None]);
    Shell::at(&proxy.url).run("feed c --viewer ann").ok();
}
