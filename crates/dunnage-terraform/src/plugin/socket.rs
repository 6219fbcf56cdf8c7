//! Where Terraform connects: a socket in a private folder, or a loopback port where there are no
//! such sockets.

use std::io;

#[cfg(not(unix))]
use tokio::net::TcpListener as Listener;
#[cfg(unix)]
use tokio::net::UnixListener as Listener;

pub struct Socket {
    pub listener: Listener,
    /// The handshake line spells it this way.
    pub address: String,
    #[cfg(unix)]
    _folder: tempfile::TempDir,
}

impl Socket {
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
