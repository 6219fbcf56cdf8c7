//! Where Terraform connects: a socket in a private folder, or a loopback port where there are no
//! such sockets.

use std::io;
#[cfg(unix)]
use std::os::unix::process::parent_id;

#[cfg(not(unix))]
use tokio::net::{TcpListener as Listener, TcpStream as Stream};
#[cfg(unix)]
use tokio::net::{UnixListener as Listener, UnixStream as Stream};

pub struct Socket {
    pub listener: Listener,
    /// The handshake line spells it this way.
    pub address: String,
    #[cfg(unix)]
    _folder: tempfile::TempDir,
    #[cfg(unix)]
    parent: u32,
}

/// Who is at the other end of a connection, according to the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Peer {
    /// It is the process that started this one.
    #[cfg_attr(not(unix), expect(dead_code))]
    Parent,
    Unknown,
}

impl Socket {
    #[cfg(unix)]
    pub fn peer(&self, stream: &Stream) -> Peer {
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
        // An orphan gets another parent, and every process outside our PID namespace has number 0.
        let has_parent = self.parent > 0 && self.parent == parent_id();
        match has_parent && pid == Some(self.parent.cast_signed()) {
            true => Peer::Parent,
            false => Peer::Unknown,
        }
    }

    #[cfg(not(unix))]
    pub fn peer(&self, _: &Stream) -> Peer {
        Peer::Unknown
    }

    #[cfg(unix)]
    pub async fn open() -> io::Result<Socket> {
        use std::os::unix::fs::PermissionsExt;

        let mut builder = tempfile::Builder::new();
        builder
            .prefix("dunnage")
            .permissions(std::fs::Permissions::from_mode(0o700));
        let open = |folder: tempfile::TempDir| {
            let path = folder.path().join("s");
            Ok(Socket {
                listener: Listener::bind(&path)?,
                address: format!("unix|{}", path.display()),
                _folder: folder,
                parent: parent_id(),
            })
        };
        // A socket's path is short, and TMPDIR may not be.
        builder
            .tempdir()
            .and_then(open)
            .or_else(|_: io::Error| open(builder.tempdir_in("/tmp")?))
    }

    #[cfg(not(unix))]
    pub async fn open() -> io::Result<Socket> {
        let listener = Listener::bind("127.0.0.1:0").await?;
        Ok(Socket {
            address: format!("tcp|{}", listener.local_addr()?),
            listener,
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn another_process_than_the_parent_is_unknown() {
        let (ours, _theirs) = Stream::pair().unwrap();
        assert_eq!(Socket::open().await.unwrap().peer(&ours), Peer::Unknown);
    }
}
