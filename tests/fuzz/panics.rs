//! No argument makes a command panic, so here a subscriber's waker does it, in the middle of PUBLISH.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::task::Wake;

use redlet::dispatch::execute;
use redlet::engine::{Context, Options, Patient, Peer};
use redlet::server::{Listen, Server};

struct Bomb;

impl Wake for Bomb {
    fn wake(self: Arc<Self>) {
        panic!("on purpose");
    }
}

#[test]
fn a_panic_costs_one_connection_and_leaves_the_engine_usable() {
    let engine = redlet::catalog::new_engine(Options::default());
    let subscriber = engine.lock().connect(Peer { waker: Arc::new(Bomb).into(), ..Peer::default() }).unwrap();
    execute(&mut Context::enter(&engine, subscriber, &mut Patient).unwrap(), &[b"subscribe", b"c"]);
    let server = Server::start(engine, &[Listen::Tcp(([127, 0, 0, 1], 0).into())]).unwrap();
    let [Listen::Tcp(address)] = server.addresses() else { panic!("not one TCP address") };
    let ask = |requests: &str| {
        let (mut socket, mut replies) = (TcpStream::connect(address).unwrap(), String::new());
        socket.write_all(format!("{requests}\nquit\n").as_bytes()).unwrap();
        socket.read_to_string(&mut replies).unwrap();
        replies
    };
    let doomed =
        ["publish c m", "multi\npublish c m\nexec", "eval \"pcall(redis.call, 'publish', 'c', 'm')\" 0"];
    for (requests, count) in doomed.into_iter().zip(1..) {
        assert_eq!(ask(requests), "", "{requests}");
        assert_eq!(ask("eval \"return redis.call('incr', 'n')\" 0"), format!(":{count}\r\n+OK\r\n"));
    }
}
