//! TCP and Unix sockets behind one face.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr};

use mio::event::Source;
use mio::net::{TcpListener, TcpStream};
#[cfg(unix)]
use mio::net::{UnixListener, UnixStream};

#[derive(Clone, Debug)]
pub enum Listen {
    Tcp(SocketAddr),
    /// The file is made for this user alone, and removed when the server stops.
    #[cfg(unix)]
    Unix(std::path::PathBuf),
}

pub trait Socket: Read + Write + Source + Send {
    /// Ends the connection even if a forked child has a copy of the descriptor.
    fn shut_down(&self);
}

impl Socket for TcpStream {
    fn shut_down(&self) {
        _ = self.shutdown(Shutdown::Both);
    }
}

#[cfg(unix)]
impl Socket for UnixStream {
    fn shut_down(&self) {
        _ = self.shutdown(Shutdown::Both);
    }
}

/// How a child process is connected.
#[cfg(unix)]
pub type LocalStream = std::os::unix::net::UnixStream;
#[cfg(windows)]
pub type LocalStream = std::net::TcpStream;

pub fn adopted(socket: LocalStream) -> Box<dyn Socket> {
    #[cfg(unix)]
    return Box::new(UnixStream::from_std(socket));
    #[cfg(windows)]
    return Box::new(TcpStream::from_std(socket));
}

/// A new connection, with the client's address and the server's.
pub type Accepted = (Box<dyn Socket>, (String, String));

pub enum Listener {
    Tcp(TcpListener, SocketAddr),
    #[cfg(unix)]
    Unix(UnixListener, std::path::PathBuf),
}

impl Listener {
    pub fn bind(address: &Listen) -> io::Result<Listener> {
        match address {
            Listen::Tcp(address) => {
                let listener = TcpListener::bind(*address)?;
                listener.local_addr().map(|bound| Listener::Tcp(listener, bound))
            }
            #[cfg(unix)]
            Listen::Unix(path) => {
                use std::os::unix::fs::PermissionsExt;
                let listener = Listener::Unix(UnixListener::bind(path)?, path.clone());
                std::fs::set_permissions(path, PermissionsExt::from_mode(0o600)).map(|()| listener)
            }
        }
    }

    pub fn address(&self) -> Listen {
        match self {
            Listener::Tcp(_, address) => Listen::Tcp(*address),
            #[cfg(unix)]
            Listener::Unix(_, path) => Listen::Unix(path.clone()),
        }
    }

    pub fn source(&mut self) -> &mut dyn Source {
        match self {
            Listener::Tcp(listener, _) => listener,
            #[cfg(unix)]
            Listener::Unix(listener, _) => listener,
        }
    }

    pub fn accept(&self) -> io::Result<Accepted> {
        match self {
            Listener::Tcp(listener, own) => {
                let (socket, peer) = listener.accept()?;
                _ = socket.set_nodelay(true);
                let own = socket.local_addr().unwrap_or(*own);
                Ok((Box::new(socket), (peer.to_string(), own.to_string())))
            }
            #[cfg(unix)]
            Listener::Unix(listener, path) => {
                let address = format!("{}:0", path.display());
                Ok((Box::new(listener.accept()?.0), (address.clone(), address)))
            }
        }
    }
}

#[cfg(unix)]
impl Drop for Listener {
    fn drop(&mut self) {
        if let Listener::Unix(_, path) = self {
            _ = std::fs::remove_file(path);
        }
    }
}
