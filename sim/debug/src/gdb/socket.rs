//! The socket. No wait on it is so long that Ctrl-C would go unseen.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use gdbstub::conn::Connection;
use tickrv_diagnostic::{Diagnostic, Result};

const READ_TIMEOUT: Duration = Duration::from_millis(20);
const ACCEPT_EVERY: Duration = Duration::from_millis(2);

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Listens on 127.0.0.1 alone. For port 0, the system picks a free one.
    pub fn bind(port: u16) -> Result<Self> {
        let bind = || {
            let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            socket.set_nonblocking(true)?;
            io::Result::Ok(Self { address: socket.local_addr()?, socket })
        };
        bind().map_err(|cause| {
            Diagnostic::error(format!("cannot listen for GDB on port {port}: {cause}"))
                .with_note("`--gdb 0` picks a free port")
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Waits for a client that begins as GDB does. A script that only tries the port, or a web page that sends it a
    /// request, is turned away.
    pub(super) fn accept(self, goes_on: &mut dyn FnMut() -> bool) -> Option<Client> {
        let mut callers: Vec<Client> = Vec::new();
        while goes_on() {
            match self.socket.accept() {
                Ok((stream, _)) => callers.extend(Client::new(stream)),
                Err(_) => std::thread::sleep(ACCEPT_EVERY),
            }
            callers.retain_mut(|client| client.is_silent() || matches!(client.received.front(), Some(b'+' | b'$')));
            if let Some(index) = callers.iter().position(|client| !client.received.is_empty()) {
                return Some(callers.swap_remove(index));
            }
        }
        None
    }
}

/// A failure of the socket counts as GDB's having gone.
pub(super) struct Client {
    stream: TcpStream,
    received: VecDeque<u8>,
    unsent: Vec<u8>,
    is_closed: bool,
}

impl Client {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(READ_TIMEOUT))?;
        Ok(Self { stream, received: VecDeque::new(), unsent: Vec::new(), is_closed: false })
    }

    fn receive(&mut self) {
        let mut buffer = [0; 4096];
        match self.stream.read(&mut buffer).map_err(|cause| cause.kind()) {
            Ok(length @ 1..) => self.received.extend(&buffer[..length]),
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
            _ => self.is_closed = true,
        }
    }

    /// Whether GDB is there and has said nothing. It does not wait.
    pub fn is_silent(&mut self) -> bool {
        if self.received.is_empty() && self.stream.set_nonblocking(true).is_ok() {
            self.receive();
            self.is_closed |= self.stream.set_nonblocking(false).is_err();
        }
        self.received.is_empty() && !self.is_closed
    }

    /// Waits for a byte for as long as `goes_on`.
    pub fn read(&mut self, goes_on: &mut dyn FnMut() -> bool) -> Option<u8> {
        self.send();
        while self.received.is_empty() && !self.is_closed && goes_on() {
            self.receive();
        }
        self.received.pop_front()
    }

    pub fn send(&mut self) {
        self.is_closed |= Write::write_all(&mut self.stream, &self.unsent).is_err();
        self.unsent.clear();
    }

    /// Lets GDB acknowledge the last packet: to close with that unread would reset the connection.
    pub fn close(&mut self) {
        self.send();
        if self.stream.shutdown(Shutdown::Write).is_ok() {
            self.receive();
        }
    }
}

impl Connection for Client {
    type Error = Infallible;

    fn write(&mut self, byte: u8) -> Result<(), Infallible> {
        self.unsent.push(byte);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        self.send();
        Ok(())
    }
}
