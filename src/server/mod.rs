//! The HTTP API and the page, on loopback.
//!
//! The server uses hyper without a framework, since the workflows live on one thread and the frameworks want `Send`.

mod app;
mod assets;
mod events;
mod guard;
mod peer;
mod reply;
mod routes;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};

use self::app::App;
use self::guard::Guard;
use crate::engine::Event;
use crate::error::{Failure, FailureKind, failure, unavailable};
use crate::store;
use crate::store::{Dirs, Lock};
use crate::workflow::board::RunIndex;
use crate::workflow::flow::Flows;

pub const DEFAULT_PORT: u16 = 8898;
/// The one server of a state folder holds this lock, and writes its port into the file.
const LOCK_FILE: &str = "serve.lock";

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Rc<App>,
    _lock: Lock,
}

impl Server {
    /// Also restarts the stored flows. `hosts` are the names that the server answers to beside those of loopback.
    pub async fn start(
        dirs: Dirs,
        port: u16,
        hosts: Vec<String>,
        emit: Rc<dyn Fn(Event)>,
    ) -> Result<Self> {
        let Some(mut lock) = Lock::try_take(&dirs.state.join(LOCK_FILE))? else {
            let message = format!(
                "a server of this state folder is running already, at {}",
                url(port_of_running(&dirs)?)
            );
            return Err(
                Failure::of(FailureKind::Locked, message, "use that one, or stop it").into(),
            );
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .map_err(|error| {
                failure(
                    format!("cannot listen on port {port}: {error}"),
                    "choose another with --port; 0 takes a free one",
                )
            })?;
        let address = listener.local_addr()?;
        lock.sign(&address.port().to_string())?;
        let guard = Guard::new(address.port(), hosts);
        let board = RunIndex::open(dirs.clone())?;
        let app = Rc::new(App {
            flows: Flows::open(dirs, emit),
            guard,
            board,
        });
        Ok(Self {
            listener,
            address,
            app,
            _lock: lock,
        })
    }

    pub fn url(&self) -> String {
        url(self.address.port())
    }

    pub async fn serve(self) -> Infallible {
        loop {
            match self.listener.accept().await {
                Ok((stream, peer)) => {
                    let app = self.app.clone();
                    tokio::task::spawn_local(serve_connection(app, stream, peer, self.address));
                }
                // Out of file descriptors, most likely, until a connection ends.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

async fn serve_connection(app: Rc<App>, stream: TcpStream, peer: SocketAddr, own: SocketAddr) {
    let caller = tokio::task::spawn_blocking(move || peer::identify(peer, own))
        .await
        .unwrap_or(peer::Caller::Stranger);
    let answer = hyper::service::service_fn(|request| async {
        Ok::<_, Infallible>(routes::answer(&app, caller, request).await)
    });
    let _ = stream.set_nodelay(true);
    let _ = http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), answer)
        .await;
}

pub fn url(port: u16) -> String {
    format!("http://{}:{port}", Ipv4Addr::LOCALHOST)
}

/// The port of the server that last held this state folder.
pub fn port_of_running(dirs: &Dirs) -> Result<u16> {
    let note = store::read(&dirs.state.join(LOCK_FILE))?.unwrap_or_default();
    String::from_utf8_lossy(&note)
        .parse()
        .map_err(|_| no_server())
}

pub fn no_server() -> anyhow::Error {
    unavailable(
        "no server is running, and flows live in it",
        "start one with `agent-loop serve`",
    )
}
