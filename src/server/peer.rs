//! Whose process is at the other end of a loopback connection. Only Linux can say.

use std::net::{IpAddr, SocketAddr};

use crate::platform::{Platform, read_proc};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    SameUser,
    Stranger,
}

/// The kernel's table of sockets can leave a row out if it changes while it is read, so it is read again.
const READINGS: usize = 3;

pub fn identify(peer: SocketAddr, own: SocketAddr) -> Caller {
    let in_table = |table: &str| owner(&read_proc(table)?, peer, own);
    let user = || (0..READINGS).find_map(|_| in_table("net/tcp").or_else(|| in_table("net/tcp6")));
    let cannot_tell = Platform::current() == Platform::Portable;
    if cannot_tell || user() == Some(nix::unistd::geteuid().as_raw()) {
        Caller::SameUser
    } else {
        Caller::Stranger
    }
}

/// The user of the socket that is at `local` and connected to `remote`.
fn owner(table: &str, local: SocketAddr, remote: SocketAddr) -> Option<u32> {
    table.lines().find_map(|row| {
        let [_, from, to, _, _, _, _, user, _, inode, ..] =
            row.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // A socket that its process has closed has no inode, and is listed as root's.
        if address(from)? != local || address(to)? != remote || inode == "0" {
            return None;
        }
        user.parse().ok()
    })
}

/// Each four bytes of the address are printed as a number of this machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let word = |start: usize| {
        let digits = host.get(start..start + 8)?;
        u32::from_str_radix(digits, 16).ok().map(u32::to_ne_bytes)
    };
    let host = if host.len() == 8 {
        IpAddr::from(word(0)?)
    } else {
        let bytes = [word(0)?, word(8)?, word(16)?, word(24)?].concat();
        IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical()
    };
    Some(SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn the_owner_is_that_of_the_callers_own_open_socket() {
        let table = "\
              sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
               0: 0100007F:22C2 0100007F:9C40 01 00000000:00000000 00:00000000 00000000  1000        0 71 1
               1: 0100007F:9C40 0100007F:22C2 01 00000000:00000000 00:00000000 00000000  1001        0 72 1
               2: 0100007F:9C41 0100007F:22C2 05 00000000:00000000 03:00001751 00000000     0        0 0 3
               3: 0000000000000000FFFF00000100007F:9C42 0000000000000000FFFF00000100007F:22C2 01 0:0 0:0 0 1002 0 73 1";
        let at = |port| SocketAddr::from(([127, 0, 0, 1], port));
        assert_eq!(
            [40000, 40001, 40002, 40003].map(|port| owner(table, at(port), at(8898))),
            [Some(1001), None, Some(1002), None]
        );
    }
}
