//! What the page shows, as data. It builds its elements from that, so no text of an agent is ever read as HTML.

pub mod diff;
mod highlight;
pub mod markdown;
